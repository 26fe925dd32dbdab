/** Requests of which only the last one made is still wanted. */
export class Latest {
  #count = 0;

  cancel() {
    this.#count += 1;
  }

  /**
   * Gives null in place of the reply or the error, if the request is no longer wanted by then.
   * @template T
   * @param {Promise<T>} pending
   */
  async wait(pending) {
    this.cancel();
    const count = this.#count;
    try {
      const reply = await pending;
      return count === this.#count ? reply : null;
    } catch (error) {
      if (count === this.#count) throw error;
      return null;
    }
  }
}
