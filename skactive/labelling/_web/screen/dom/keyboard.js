/** @import { Screen } from "#web/screen/dom/screen.js" */
/** @import { Command } from "#web/screen/shortcuts.js" */
import { passFor } from "#web/screen/answers.js";
import { find } from "#web/screen/dom/elements.js";
import { commandFor } from "#web/screen/shortcuts.js";

/**
 * Send the page's keys to the screen.
 * @param {Screen} screen
 */
export function setUpKeyboard(screen) {
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.defaultPrevented || target.closest("input, select, dialog")) return;
    const command = commandFor(event, {
      isHidden: find("#screen").hidden,
      isOnButton: target.closest("button, a") !== null,
      suggestion: screen.picker.suggestion,
      keyedClass: screen.keys.classOf(event.key),
      pass: passFor(screen.deck.item),
      isMultiLabel: screen.store.isMultiLabel,
    });
    if (!command) return;
    if (command.kind === "type") {
      // The letter goes on to land in the search box, so typing never labels.
      screen.beginTyping(event.timeStamp);
      return;
    }
    event.preventDefault();
    if (command.kind === "swallow") return;
    const didAnswer = run(command, screen) === true;
    // A name that is typed straight after a tick is another class of the same image.
    if (screen.store.isMultiLabel) return;
    screen.digitRun.noteCommand(event.key, event.timeStamp, didAnswer);
  });
  addEventListener("pointerdown", () => screen.digitRun.end());

  // A clicked button gives up the focus, or Enter would press it again.
  addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    const isByPointer = event.detail > 0;
    if (isByPointer) target.closest("button")?.blur();
  });
}

/**
 * @param {Command} command
 * @param {Screen} screen
 */
function run(command, screen) {
  switch (command.kind) {
    case "answer":
      return screen.answer(command.answer);
    case "tick":
      return screen.ticking?.toggle(command.name);
    case "guess":
      return screen.ticking?.takeGuess();
    case "confirm":
      return screen.ticking?.confirm();
    case "none":
      return screen.ticking?.sayNone();
    case "undo":
      return screen.undo();
    case "step":
      return screen.go(screen.deck.position + command.by);
    case "pan":
      return screen.viewer.pan(command.across, command.down);
    case "zoom":
      return screen.viewer.zoom(command.factor);
    case "fit":
      return screen.viewer.fit();
    case "evidence":
      return screen.viewer.toggleEvidence();
    case "search":
      return screen.picker.focus();
  }
}
