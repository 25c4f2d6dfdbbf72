// The allocator that `open` gives.

import { SeqmarkError, asError } from "./error.js";
import { Handle } from "./handle.js";
import { Holder } from "./holder.js";
import { exact, plain, readLine, readSequence, writeBody, writeQuery } from "./json.js";
import { Supply } from "./supply.js";

/** @import * as api from "./seqmark.js" */

/** @param {unknown} error @param {api.Code} code */
const is = (error, code) => error instanceof SeqmarkError && error.code === code;

/** @implements {api.Ids} */
export class Ids {
  #store;
  #supply;
  /** By key, how often the IDs of a sequence that has handles were dropped. @type {Map<string, { count: number }>} */
  #drops = new Map();

  /** @param {WebAssembly.Module} module @param {api.Store | undefined} store @param {api.OpenOptions} options
   * @param {() => number} [life] It changes when the machine is resumed from a snapshot. */
  constructor(module, store, { fetchAhead = true } = {}, life = undefined) {
    if (typeof store?.reserve !== "function") {
      throw new SeqmarkError("invalid", "`open` takes a store, such as server(url, token)");
    }
    this.#store = store;
    this.#supply = new Supply(new Holder(module, life), store, fetchAhead);
  }

  /** @param {string} name */
  async next(name) {
    const take = () => this.#supply.take(name, 1, Date.now()).values.at(0);
    return take() ?? this.#supply.until(name, 1n, "ids", take);
  }

  /** @param {string} name */
  nextSync(name) {
    return this.#supply.nextSync(name);
  }

  /** @param {string} name @param {{ key?: string, date?: string }} options @returns {Promise<string>} */
  async nextNumber(name, options = {}) {
    const body = writeBody(options);
    if (body !== "{}") return (await this.#call("number", this.#checked(name), body)).number;
    const take = () => this.#supply.takeNumber(name);
    return take() ?? this.#supply.until(name, 1n, "numbers", take);
  }

  /** @param {string} name @param {{ key: string, date?: string }} document @returns {Promise<api.Entry>} */
  async issue(name, document) {
    const { number, date, note } = await this.#call(
      "number",
      this.#checked(name),
      writeBody({ key: "", ...plain(document) }),
    );
    return { number, date, note: note ?? null };
  }

  /** @param {string} name @param {api.LedgerFilter} filter @returns {Promise<api.Totals>} */
  async ledgerTotals(name, filter = {}) {
    const { totals } = await this.#call(
      `ledger?limit=1&totals=true${writeQuery(filter)}`,
      this.#checked(name),
    );
    const fates = ["issued", "voided", "skipped", "earlier", "in-doubt", "missing"];
    return /** @type {api.Totals} */ (
      Object.fromEntries(fates.map((fate) => [fate, BigInt(totals[fate] ?? 0)]))
    );
  }

  /** @param {string} name @param {string} number @param {string} reason */
  async void(name, number, reason) {
    return readLine(await this.#call("void", this.#checked(name), JSON.stringify({ number, reason })));
  }

  /** @param {string} name @param {api.LedgerFilter} filter */
  async *ledger(name, filter = {}) {
    for (let after = ""; ;) {
      const { lines, next } = await this.#call(
        `ledger?limit=1000${writeQuery(filter)}${after}`,
        this.#checked(name),
      );
      yield* lines.map(readLine);
      if (!next) return;
      after = `&after=${encodeURIComponent(next)}`;
    }
  }

  /** @param {string} name @param {api.Integer} count */
  async nextBlock(name, count) {
    const wanted = exact("the count", count);
    if (BigInt.asUintN(64, wanted) !== wanted)
      throw new SeqmarkError("invalid", `a count cannot be ${wanted}`);
    const take = () => this.#supply.holder.takeBlock(name, wanted);
    const block = take() ?? (await this.#supply.until(name, wanted, "block", take));
    return { ...block, count: Number(block.count) };
  }

  /** @param {string} name */
  async handle(name) {
    const { key } = this.#supply.holder.ask(name).request;
    const drops = this.#drops.get(key) ?? { count: 0 };
    this.#drops.set(key, drops);
    return new Handle(this.#supply, name, drops);
  }

  /** @param {string} name @param {api.Settings} settings */
  async create(name, settings = {}) {
    return this.#change("create", name, { ...plain(settings), name });
  }

  /** Looking first lets a token that can only issue get through.
   * @param {string} name @param {api.Settings} [settings] */
  async createIfMissing(name, settings = {}) {
    plain(settings);
    return this.describe(name)
      .catch((error) => (is(error, "not-found") ? this.create(name, settings) : Promise.reject(error)))
      .catch((error) => (is(error, "already-exists") ? this.describe(name) : Promise.reject(error)));
  }

  /** @param {string} name @returns {Promise<api.Sequence>} */
  async describe(name) {
    return readSequence(await this.#call("describe", this.#checked(name)));
  }

  async list() {
    /** @type {api.Sequence[]} */
    let all = [];
    for (;;) {
      const { sequences } = await this.#call("list", all.at(-1)?.name ?? "");
      if (sequences.length === 0) return all;
      all = all.concat(sequences.map(readSequence));
    }
  }

  /** @param {string} name @param {api.Settings} settings */
  async alter(name, settings) {
    return this.#change("alter", name, plain(settings));
  }

  /** @param {string} name @param {object} target */
  advance(name, target) {
    return this.#change("advance", name, target ?? {});
  }

  /** @param {string} name @param {object} how */
  restart(name, how) {
    return this.#change("restart", name, how ?? {});
  }

  /** @param {string} name */
  delete(name) {
    return this.#change("delete", name);
  }

  /** @param {string} name */
  undelete(name) {
    return this.#change("undelete", name);
  }

  /** @param {api.Integer} [margin] @param {api.RecoverOptions} [options] */
  async recover(margin, options = {}) {
    const { marginFor, ...switches } = /** @type {api.RecoverOptions} */ (plain(options));
    const digits = Object.entries(marginFor ?? {}).map(([name, ids]) => [name, String(exact(name, ids))]);
    const byName = marginFor && Object.fromEntries(digits);
    return this.#call("recover", "", writeBody({ ...switches, margin, marginFor: byName }));
  }

  dropAll() {
    this.#supply.holder.dropAll();
    this.#drops.forEach((drops) => drops.count++);
  }

  async close() {
    this.#supply.isClosed = true;
    this.dropAll();
    await this.#store.close?.();
  }

  /** @param {string} name */
  #checked(name) {
    return this.#supply.holder.ask(name).request.name;
  }

  /** @param {string} action @param {string} name */
  async #call(action, name, body = "") {
    this.#supply.checkOpen();
    if (!this.#store.call)
      throw new SeqmarkError("invalid", "this store only reserves blocks; manage its sequences there");
    try {
      return JSON.parse(await this.#store.call(action, name, body));
    } catch (cause) {
      throw asError(cause, "unavailable", "the store failed");
    }
  }

  /** @param {string} action @param {string} given @param {object} [members] @returns {Promise<api.Sequence>} */
  async #change(action, given, members) {
    const { key, name } = this.#supply.holder.ask(given).request;
    const changed = this.#call(action, name, members && writeBody(members));
    // `unavailable` leaves it open whether the change was made.
    if (
      await changed.then(
        () => true,
        (error) => is(error, "unavailable"),
      )
    ) {
      await this.#store.drop?.(key);
      // A block from before the change may be on its way.
      await this.#supply.until(name, 1n, "ids", () => true).catch(() => {});
      this.#supply.holder.dropBlock(name);
      const drops = this.#drops.get(key);
      if (drops) drops.count++;
    }
    return readSequence(await changed);
  }
}
