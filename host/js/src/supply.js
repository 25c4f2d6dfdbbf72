// Bringing the holder its blocks: one request at a time for each sequence, and callers in their turn.

import { SeqmarkError, asError } from "./error.js";

/** @import { Holder } from "./holder.js" */
/** @import { Purpose, Store } from "./seqmark.js" */
/**
 * A caller that is waiting. `count` is exact for a block, and otherwise the most that it would take.
 * @typedef {{
 *   name: string, count: bigint, purpose: Purpose,
 *   take(): unknown, resolve(value: any): void, reject(error: SeqmarkError): void,
 * }} Waiter
 */

/** After fetching ahead has failed, how long it is left to those who need the block. */
const AHEAD_PAUSE_MS = 1_000;

export class Supply {
  #store;
  #fetchesAhead;
  /** By key. The next to be served is at the end of `waiters`. @type {Map<string, { waiters: Waiter[], arrivals: Waiter[] }>} */
  #queues = new Map();
  #aheadFailedAt = 0;
  isClosed = false;

  /** @param {Holder} holder @param {Store} store @param {boolean} fetchesAhead */
  constructor(holder, store, fetchesAhead) {
    this.holder = holder;
    this.#store = store;
    this.#fetchesAhead = fetchesAhead;
  }

  checkOpen() {
    if (this.isClosed) throw new SeqmarkError("invalid", "this allocator has been closed");
  }

  /** IDs from memory, if there are any. @param {string} name @param {number} most @param {number} nowMs */
  take(name, most, nowMs) {
    this.checkOpen();
    const taken = this.holder.take(name, most, nowMs);
    if (taken.isLow && this.#fetchesAhead && taken.values.length > 0) this.sendFor(name, most);
    return taken;
  }

  /** A number from memory, if there is one. @param {string} name */
  takeNumber(name) {
    this.checkOpen();
    const { number, isLow } = this.holder.takeNumber(name);
    if (isLow && this.#fetchesAhead && number !== undefined) this.sendFor(name, 1, "numbers");
    return number;
  }

  /** If a block is on its way meanwhile, the holder refuses that one, and it is a gap. @param {string} name */
  nextSync(name) {
    for (;;) {
      const id = this.take(name, 1, Date.now()).values.at(0);
      if (id !== undefined) return id;
      if (!this.#store.reserveSync)
        throw new SeqmarkError("invalid", "this store cannot be waited for without `await`; use `next`");
      const wanted = this.holder.ask(name);
      try {
        this.holder.supply(
          wanted,
          this.#store.reserveSync({ ...structuredClone(wanted.request), purpose: "ids" }),
        );
      } catch (cause) {
        throw asError(cause, "unavailable", "the store failed");
      }
    }
  }

  /** Fetches a block that nobody is waiting for yet.
   * @param {string} name @param {number} most @param {Purpose} purpose */
  sendFor(name, most, purpose = "ids") {
    if (Math.abs(Date.now() - this.#aheadFailedAt) < AHEAD_PAUSE_MS) return;
    if (this.#queues.has(this.holder.ask(name).request.key)) return;
    let looks = 0;
    const once = () => (looks++ > 0 ? true : undefined);
    this.until(name, BigInt(most), purpose, once).catch(() => (this.#aheadFailedAt = Date.now()));
  }

  /**
   * Fetches blocks until `take` gives something, after those who came before.
   * @template T
   * @param {string} name @param {bigint} count @param {Purpose} purpose @param {() => T | undefined} take
   * @returns {Promise<T>}
   */
  until(name, count, purpose, take) {
    return new Promise((resolve, reject) => {
      const { key } = this.holder.ask(name, count, purpose === "block").request;
      const waiter = { name, count, purpose, take, resolve, reject };
      const queue = this.#queues.get(key);
      if (queue) return void queue.arrivals.push(waiter);
      const fresh = { waiters: [waiter], arrivals: [] };
      this.#queues.set(key, fresh);
      // Not at once, since a store may do its work before it returns, and `tryNext` must not wait.
      queueMicrotask(() => this.#serve(key, fresh));
    });
  }

  /** @param {string} key @param {{ waiters: Waiter[], arrivals: Waiter[] }} queue */
  async #serve(key, queue) {
    for (;;) {
      if (queue.waiters.length === 0) queue.waiters = queue.arrivals.splice(0).reverse();
      const first = queue.waiters.at(-1);
      if (!first) return void this.#queues.delete(key);
      const { purpose } = first;
      try {
        this.checkOpen();
        const value = first.take();
        if (value !== undefined) {
          queue.waiters.pop()?.resolve(value);
          continue;
        }
        const others = purpose === "block" ? 0 : queue.waiters.length + queue.arrivals.length - 1;
        const wanted = this.holder.ask(first.name, first.count + BigInt(others), purpose === "block");
        this.holder.supply(
          wanted,
          await this.#store.reserve({ ...structuredClone(wanted.request), purpose }),
        );
      } catch (cause) {
        const error = asError(cause, "unavailable", "the store failed");
        queue.waiters.pop()?.reject(error);
        // A smaller request may yet succeed, or one for another purpose.
        if (purpose === "block" ? error.code !== "unavailable" : error.code === "invalid") continue;
        const rest = [...queue.arrivals.splice(0).reverse(), ...queue.waiters.splice(0)];
        rest.reverse().forEach((waiter) => waiter.reject(error));
      }
    }
  }
}
