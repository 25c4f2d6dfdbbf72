// seqmark-sql.core.wasm, which has every rule of a store, over a connection to SQLite.

import { Instance, bool, list, result, string } from "./abi.js";

/** @import { Type } from "./abi.js" */
/** @import { SeqmarkError } from "./error.js" */
/**
 * The WIT's `sql`, and how to wait.
 * @typedef {{
 *   begin(writes: boolean): void, commit(): void, rollback(): void,
 *   run(statement: string, parameters: string[]): string[][],
 *   pause(ms: number): void,
 *   translate(error: unknown): SeqmarkError,
 * }} Connection
 */

const API = "seqmark:hosting/api@1.1.0";
const strings = list(string);
const returns = {
  nothing: result(),
  rows: result(list(strings)),
  bool: result(bool),
  string: result(string),
};

export class SqlStore {
  #instance;
  /** That of the call under way. */
  #connection = /** @type {Connection} */ ({});

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    /** @param {number} at @param {number} length */
    const text = (at, length) => string.lift(this.#instance, at >>> 0, length);
    /** @param {Type<any>} type @param {number} at @param {() => unknown} work */
    const answer = (type, at, work) => {
      let value;
      try {
        value = work();
      } catch (error) {
        value = this.#connection.translate(error);
      }
      type.store(this.#instance, at >>> 0, value);
    };
    /** @type {Record<string, Record<string, (...values: number[]) => unknown>>} */
    const imports = {
      "seqmark:hosting/sql@1.1.0": {
        begin: (writes, out) => answer(returns.nothing, out, () => this.#connection.begin(writes !== 0)),
        run: (at, length, first, count, out) =>
          answer(returns.rows, out, () =>
            this.#connection.run(text(at, length), strings.lift(this.#instance, first >>> 0, count)),
          ),
        commit: (out) => answer(returns.nothing, out, () => this.#connection.commit()),
        rollback: () => this.#connection.rollback(),
      },
      "seqmark:hosting/system@1.1.0": {
        "now-ms": () => BigInt(Date.now()),
        random: () => crypto.getRandomValues(new BigInt64Array(1))[0],
        pause: (micros) => this.#connection.pause(micros / 1_000),
        warn: (at, length) => console.warn(`seqmark: warning: ${text(at, length)}`),
      },
    };
    /** @type {Instance} */
    this.#instance = new Instance(module, imports);
  }

  /** @param {Connection} connection */
  create(connection) {
    this.#connection = connection;
    return this.#instance.call(`${API}#create-store`, [], returns.bool);
  }

  /** @param {Connection} connection @param {string} action @param {string} name @param {string} body */
  call(connection, action, name, body) {
    this.#connection = connection;
    return this.#instance.call(
      `${API}#call`,
      [
        [string, action],
        [string, name],
        [string, body],
      ],
      returns.string,
    );
  }
}
