// The geometry of zoom and pan. Lengths are in pixels, from the box's top left corner.

/** @typedef {{ scale: number, x: number, y: number }} Zoom */

/** @type {Readonly<Zoom>} */
export const FIT = { scale: 1, x: 0, y: 0 };
export const ZOOM_STEP = 2;
const MAX_SCALE = 64;
const MAX_WHEEL_DELTA = 150; // Some wheels report a whole page for one notch.
const WHEEL_DELTA_PER_E_FOLD = 300;

/**
 * The point (`across`, `down`) stays where it is.
 * @param {Zoom} zoom
 * @param {number} factor
 * @param {{ across: number, down: number }} point
 * @returns {Zoom}
 */
export function zoomed({ scale, x, y }, factor, { across, down }) {
  const next = clamp(scale * factor, 1, MAX_SCALE);
  return {
    scale: next,
    x: across - ((across - x) * next) / scale,
    y: down - ((down - y) * next) / scale,
  };
}

/**
 * The nearest zoom at which the image still covers its box.
 * @param {Zoom} zoom
 * @param {{ clientWidth: number, clientHeight: number }} box
 * @returns {Zoom}
 */
export function confined({ scale, x, y }, box) {
  if (scale === 1) return FIT;
  return {
    scale,
    x: clamp(x, box.clientWidth * (1 - scale), 0),
    y: clamp(y, box.clientHeight * (1 - scale), 0),
  };
}

/** @param {number} delta */
export function wheelFactor(delta) {
  return Math.exp(-clamp(delta, -MAX_WHEEL_DELTA, MAX_WHEEL_DELTA) / WHEEL_DELTA_PER_E_FOLD);
}

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
