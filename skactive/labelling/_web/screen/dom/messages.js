// The three ways in which a page speaks. An empty text takes a banner away.
import { find, setText } from "#web/screen/dom/elements.js";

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

/** @param {string} text News, which can be dismissed. */
export function notify(text) {
  find("#notice").hidden = !text;
  find("#notice span").textContent = text;
}
