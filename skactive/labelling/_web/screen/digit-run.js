// A digit labels at once, but may turn out to have been the start of a name, such as "7up".

const MAX_PAUSE_MILLISECONDS = 1000; // Too short to see the next image and think of a new name.
const MAX_GAP_MILLISECONDS = 400; // Digits that follow faster than this are typing, not labels.

/** The latest keys, from a digit on, that were taken as commands but could be text. */
export class DigitRun {
  #text = "";
  #nAnswers = 0;
  #lastTime = -Infinity;

  /**
   * @param {string} key One that was taken as a command.
   * @param {number} time
   * @param {boolean} didAnswer
   */
  noteCommand(key, time, didAnswer) {
    const isText = key.length === 1 && key !== "/";
    if (!isText || time - this.#lastTime > MAX_GAP_MILLISECONDS) this.end();
    const belongs = this.#text ? isText : /^\d$/.test(key);
    if (!belongs) return;
    this.#text += key;
    this.#nAnswers += Number(didAnswer);
    this.#lastTime = time;
  }

  /** @param {number} time When a key went on to the search box. */
  noteTyping(time) {
    if (time - this.#lastTime > MAX_PAUSE_MILLISECONDS) this.end();
  }

  /** End the run. Returns its keys as text, and how many answers they gave. */
  end() {
    const run = { text: this.#text, nAnswers: this.#nAnswers };
    this.#text = "";
    this.#nAnswers = 0;
    return run;
  }
}
