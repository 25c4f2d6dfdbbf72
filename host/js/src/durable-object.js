// A Durable Object's SQLite as the store.

import { SeqmarkError, asError } from "./error.js";
import { speakingJson } from "./json.js";
import { SqlStore } from "./sql.js";

/** @import * as api from "./seqmark.js" */
/** @import { Connection } from "./sql.js" */

/** @param {WebAssembly.Module} module @param {api.SqlStorage} storage */
export function overStorage(module, storage) {
  if (!storage?.sql)
    throw new SeqmarkError("invalid", "`durableObject` takes the `ctx.storage` of a class that has SQLite");
  const store = new SqlStore(module);
  /** @type {Map<string, string>} */
  const asText = new Map();

  /** The storage gives integers as JavaScript numbers, which would round them.
   * @param {string} query @param {string[]} parameters */
  function exactly(query, parameters) {
    if (!asText.has(query)) {
      const cursor = storage.sql.exec(`SELECT * FROM (${query}) LIMIT 0`, ...parameters);
      const columns = cursor.columnNames.map((_, place) => `c${place}`);
      const casts = columns.map((column) => `CAST(${column} AS TEXT)`);
      asText.set(query, `WITH found(${columns}) AS (${query}) SELECT ${casts} FROM found`);
    }
    return String(asText.get(query));
  }

  /**
   * The storage has no BEGIN or ROLLBACK. So a whole call is one transaction, which is undone if any
   * of its own was.
   * @template T @param {(connection: Connection) => T} work
   */
  function atomically(work) {
    let [hasWritten, mustUndo] = [false, false];
    /** @type {Connection} */
    const connection = {
      begin() {},
      commit: () => (hasWritten = false),
      rollback: () => (mustUndo ||= hasWritten),
      run(statement, parameters) {
        const reads = statement.startsWith("SELECT");
        hasWritten ||= !reads;
        const rows = storage.sql
          .exec(reads ? exactly(statement, parameters) : statement, ...parameters)
          .raw();
        return Array.from(rows, (row) => row.map(String));
      },
      pause() {},
      translate: (error) => asError(error, "unavailable", "the object's storage failed"),
    };
    return storage.transactionSync(() => {
      let outcome;
      try {
        outcome = work(connection);
      } catch (error) {
        // A refusal may have been recorded, as a rewind is.
        outcome = asError(error, "other", "the store failed");
      }
      if (!mustUndo && !hasWritten) return outcome;
      throw outcome instanceof SeqmarkError
        ? outcome
        : new SeqmarkError("unavailable", "the object's storage failed");
    });
  }

  let isMade = false;
  return speakingJson(async (action, name, body) => {
    const made = isMade || atomically((connection) => store.create(connection));
    if (made instanceof SeqmarkError) throw made;
    isMade = true;
    const outcome = atomically((connection) => store.call(connection, action, name, body));
    await storage.sync();
    if (outcome instanceof SeqmarkError) throw outcome;
    return outcome;
  });
}
