/** @import { Screen } from "#web/screen/dom/screen.js" */
import { faultOf } from "#web/screen/class-sets.js";
import { find, findAs, optionsFor } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { newNameFor } from "#web/screen/renaming.js";
import { messageOf, tidy } from "#web/screen/text.js";

/**
 * The dialog that renames or merges a class, in one step. Returns what opens it.
 * @param {Screen} screen
 */
export function setUpRenaming(screen) {
  const dialog = findAs("#renaming", HTMLDialogElement);
  const oldName = findAs("#old-name", HTMLSelectElement);
  const newName = findAs("#new-name", HTMLInputElement);
  const problem = find("#renaming-error");

  const classNames = () => [...screen.store.classes().keys()];

  /** @param {string} [chosen] */
  function open(chosen) {
    const names = classNames();
    oldName.replaceChildren(...optionsFor(names));
    oldName.value = chosen ?? names.at(-1) ?? ""; // A slip is most often the latest class.
    find("#class-names").replaceChildren(...optionsFor(names));
    newName.value = "";
    problem.textContent = "";
    dialog.showModal();
  }

  function rename() {
    const from = oldName.value;
    const to = newNameFor(from, tidy(newName.value), classNames());
    if (screen.store.isMultiLabel && faultOf(to)) throw new Error(faultOf(to));
    const edits = screen.store.editsToRename({ from, to });
    screen.keys.pass(from, to);
    screen.commit({ edits, renaming: { from, to } });
    speak(`${from} is now ${to}.`);
  }

  find("#rename").onclick = () => open();
  find("#renaming-cancel").onclick = () => dialog.close();
  dialog.onclose = () => find("#rename").blur();
  dialog.onsubmit = (event) => {
    event.preventDefault();
    try {
      rename();
      dialog.close();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
  };
  return open;
}
