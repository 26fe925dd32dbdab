// What the logic's tests use in place of a browser and a server.
import { setImmediate } from "node:timers/promises";

export function item(path, more = {}) {
  return { path, predicted: null, confidence: null, extras: {}, answer: null, ...more };
}

export const pathsOf = (items) => items.map(({ path }) => path).join("");

export function state(more = {}) {
  return {
    classes: [["cat", 2]],
    places: [],
    renames: [],
    standings: [],
    nLabels: 2,
    nPartial: 0,
    gaps: [],
    isMultiLabel: false,
    nConflicts: 0,
    nAudit: 0,
    nAudited: 0,
    progress: null,
    hasModel: true,
    modelError: null,
    fileError: null,
    notices: [],
    ...more,
  };
}

export function memorySlot() {
  let text = "null";
  return {
    get: () => JSON.parse(text),
    set(value) {
      text = JSON.stringify(value);
      return true;
    },
  };
}

/** Hold every request until the test answers it, the oldest first. */
export function heldRequests(test) {
  const waiting = [];
  test.mock.method(globalThis, "fetch", (url, options) => {
    const body = options && JSON.parse(options.body);
    return new Promise((resolve, reject) => waiting.push({ url, body, resolve, reject }));
  });

  async function answer(text, status) {
    waiting.shift().resolve({
      status,
      ok: status === 200,
      text: async () => text,
      json: async () => JSON.parse(text),
    });
    await setImmediate();
  }

  return {
    waiting,
    reply: (content) => answer(JSON.stringify(content), 200),
    fail: (status, message) => answer(message, status),
    async drop() {
      waiting.shift().reject(new TypeError("Failed to fetch"));
      await setImmediate();
    },
  };
}
