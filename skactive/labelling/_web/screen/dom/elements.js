// Finding, making and changing elements.

/**
 * @template {HTMLElement} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function findAs(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`The page has no ${type.name} at ${selector}.`);
  return found;
}

/** @param {string} selector */
export const find = (selector) => findAs(selector, HTMLElement);

/** @param {string} selector */
export const findButton = (selector) => findAs(selector, HTMLButtonElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children Strings become text, never markup.
 */
export function element(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children);
  return node;
}

/** @param {string[]} names */
export const optionsFor = (names) => names.map((name) => new Option(name, name));

/**
 * A screen reader repeats an alert whose text is set again.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * The second click of a double click would land on the next image, unseen.
 * @param {() => unknown} action
 * @returns {(event: MouseEvent) => void}
 */
export function onSingleClick(action) {
  return (event) => {
    if (event.detail < 2) action();
  };
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function download(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}
