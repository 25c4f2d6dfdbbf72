// Counting through IDs that have been taken from the holder.

/** @import { Supply } from "./supply.js" */

/** Enough that the call for them is lost among the IDs, and so the most that a handle wastes. */
const TAKEN_IDS_MAX = 8_192;

export class Handle {
  #supply;
  #name;
  #drops;
  /** The count of drops when these IDs were taken. */
  #dropsSeen = 0;
  /** @type {BigInt64Array} */
  #values = new BigInt64Array(0);
  #place = 0;
  /** It is 0 for IDs that expire, and on a machine that tells of snapshots, so that each of those goes the slow way. */
  #end = 0;
  #takenMs = 0;
  #expiresMs = 0;
  /** @type {number | undefined} */
  #lifeSeen;

  /** @param {Supply} supply @param {string} name @param {{ count: number }} drops */
  constructor(supply, name, drops) {
    this.#supply = supply;
    this.#name = name;
    this.#drops = drops;
  }

  tryNext() {
    if (this.#place < this.#end && this.#dropsSeen === this.#drops.count) return this.#values[this.#place++];
    const id = this.#take();
    if (id === undefined) this.#supply.sendFor(this.#name, this.#most());
    return id;
  }

  async next() {
    return this.#take() ?? this.#supply.until(this.#name, BigInt(this.#most()), "ids", () => this.#take());
  }

  async *[Symbol.asyncIterator]() {
    for (;;) yield this.next();
  }

  /** Twice what it last used, so that it never wastes more than it has issued. */
  #most() {
    return Math.min(Math.max(2 * this.#place, 1), TAKEN_IDS_MAX);
  }

  #take() {
    const nowMs = Date.now();
    const life = this.#supply.holder.life?.();
    const isFresh =
      life === this.#lifeSeen && (this.#end > 0 || (this.#takenMs <= nowMs && nowMs < this.#expiresMs));
    if (this.#place >= this.#values.length || !isFresh || this.#dropsSeen !== this.#drops.count) {
      const { values, expiresMs } = this.#supply.take(this.#name, this.#most(), nowMs);
      if (values.length === 0) {
        [this.#values, this.#end] = [values, 0];
        return undefined;
      }
      [this.#values, this.#place, this.#dropsSeen] = [values, 0, this.#drops.count];
      [this.#end, this.#takenMs, this.#expiresMs] = [
        expiresMs || life !== undefined ? 0 : values.length,
        nowMs,
        Number(expiresMs ?? Infinity),
      ];
      this.#lifeSeen = life;
    }
    return this.#values[this.#place++];
  }
}
