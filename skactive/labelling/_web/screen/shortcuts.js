// What a key means on the labelling screen.

/** @import { Answer } from "#web/screen/answers.js" */
import { ZOOM_STEP } from "#web/screen/zoom.js";

/**
 * @typedef {{ kind: "answer", answer: Answer }
 *   | { kind: "tick", name: string }
 *   | { kind: "confirm" | "none" | "guess" }
 *   | { kind: "step", by: number }
 *   | { kind: "pan", across: number, down: number }
 *   | { kind: "zoom", factor: number }
 *   | { kind: "undo" | "fit" | "evidence" | "search" | "type" | "swallow" }} Command
 */

/**
 * @typedef {object} Context
 * @property {boolean} isHidden Whether another panel has the screen's place.
 * @property {boolean} isOnButton Whether a button or a link has the focus.
 * @property {string | undefined} suggestion
 * @property {string | undefined} keyedClass The class that has this key.
 * @property {Answer} pass What Space answers.
 * @property {boolean} [isMultiLabel] Whether a class's key ticks it, for Enter to confirm.
 */

export const NONE_KEY = "."; // Any letter begins a name, and this is on the number pad too.
const GUESS_KEY = "ArrowUp";
const PAN_PIXELS = 80;

/** @type {Record<string, { across: number, down: number } | undefined>} */
const PANS = {
  ArrowLeft: { across: PAN_PIXELS, down: 0 },
  ArrowRight: { across: -PAN_PIXELS, down: 0 },
  ArrowUp: { across: 0, down: PAN_PIXELS },
  ArrowDown: { across: 0, down: -PAN_PIXELS },
};

/** @type {Record<string, Command | undefined>} */
const MOVES = {
  ArrowLeft: { kind: "step", by: -1 },
  ArrowRight: { kind: "step", by: 1 },
  "+": { kind: "zoom", factor: ZOOM_STEP },
  "=": { kind: "zoom", factor: ZOOM_STEP },
  "-": { kind: "zoom", factor: 1 / ZOOM_STEP },
  Escape: { kind: "fit" },
  "?": { kind: "evidence" },
  "/": { kind: "search" },
};

/**
 * @param {Pick<KeyboardEvent, "key" | "repeat" | `${"alt" | "ctrl" | "meta" | "shift"}Key`>} press
 * @param {Context} context
 * @returns {Command | null} Null leaves the key to the browser.
 */
export function commandFor({ key, repeat, altKey, ctrlKey, metaKey, shiftKey }, context) {
  const hasControl = (ctrlKey || metaKey) && !altKey; // Ctrl and Alt is AltGr.
  const hasAlt = altKey && !ctrlKey;
  // A key held down must not label images unseen, nor undo them.
  if (repeat && key === "Enter") return { kind: "swallow" };
  const isZ = key.toLowerCase() === "z" && !shiftKey; // Caps Lock makes it a capital.
  if (hasControl && isZ) return repeat ? null : { kind: "undo" };
  if (hasControl || hasAlt || context.isHidden) return null;

  if (shiftKey && PANS[key]) return { kind: "pan", ...PANS[key] };
  if (MOVES[key]) return MOVES[key];
  const command = tickingFor(key, context) ?? answeringFor(key, context);
  if (command) return repeat ? { kind: "swallow" } : command;
  return isTyping(key) ? { kind: "type" } : null;
}

/**
 * @param {string} key
 * @param {Context} context
 * @returns {Command | null}
 */
function tickingFor(key, { isMultiLabel, isOnButton, keyedClass }) {
  if (!isMultiLabel) return null;
  if (key === "Enter" && !isOnButton) return { kind: "confirm" };
  if (key === NONE_KEY) return { kind: "none" };
  if (key === GUESS_KEY) return { kind: "guess" };
  return keyedClass === undefined ? null : { kind: "tick", name: keyedClass };
}

/**
 * @param {string} key
 * @param {Context} context
 * @returns {Command | null}
 */
function answeringFor(key, context) {
  const answer = answerFor(key, context);
  return answer === undefined ? null : { kind: "answer", answer };
}

/**
 * @param {string} key
 * @param {Context} context
 */
function answerFor(key, { isOnButton, suggestion, keyedClass, pass }) {
  // Enter and Space belong to a button that was reached with Tab.
  if (key === "Enter" && !isOnButton) return suggestion;
  if (key === " " && !isOnButton) return pass;
  return key === "Delete" ? null : keyedClass;
}

/** @param {string} key */
function isTyping(key) {
  const isComposing = key === "Dead" || key === "Process";
  return isComposing || (key !== " " && [...key].length === 1);
}
