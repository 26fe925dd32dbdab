// The three ways in which a page speaks. An empty text takes a banner away.
import { find, setText } from "#web/screen/dom/elements.js";

const READING_MILLISECONDS = 4000;

let keepNoticeUntil = 0;
let removal = 0;

/** @param {string} text For screen readers only. */
export function speak(text) {
  find("#spoken").textContent = text;
}

/** @param {string} text A fault that lasts. */
export function warn(text) {
  const banner = find("#warning");
  banner.hidden = !text;
  setText(banner, text);
}

/** @param {string} text A reply to what the user has just done. It goes when they move on. */
export function notify(text) {
  clearTimeout(removal);
  keepNoticeUntil = 0;
  find("#notice").hidden = !text;
  find("#notice span").textContent = text;
}

/** @param {string} text News that may come between two keys, and so stays long enough to read. */
export function interrupt(text) {
  notify(text);
  keepNoticeUntil = performance.now() + READING_MILLISECONDS;
}

/** The user has moved on. */
export function retireNotice() {
  const timeLeft = keepNoticeUntil - performance.now();
  clearTimeout(removal);
  if (timeLeft > 0) removal = setTimeout(() => notify(""), timeLeft);
  else notify("");
}
