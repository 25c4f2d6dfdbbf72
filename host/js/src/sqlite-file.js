// Opening a SQLite file through better-sqlite3, whether it is a store or the witness.

import fs from "node:fs";

/** @import Driver from "better-sqlite3" */

/** Twice what the command and the server let the log grow to. */
const LOG_BYTES_MAX = 8 << 20;
/** A draw waits for a lock in steps of this, and lets the event loop run in between. */
export const LOCK_STEP_MS = 10;

/** @param {typeof Driver} Database @param {string} path @param {number} timeout */
export function connect(Database, path, timeout) {
  const db = new Database(path, { fileMustExist: true, timeout });
  try {
    // On macOS, only `fullfsync` reaches the disk.
    db.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cell_size_check = ON");
    return db.exec(`PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${LOG_BYTES_MAX / 2}`);
  } catch (error) {
    db.close();
    throw error;
  }
}

/** Runs a statement, and gives its rows as text.
 * @param {Driver.Database} db @param {string} statement @param {string[]} parameters */
export function run(db, statement, parameters) {
  const prepared = db.prepare(statement);
  if (!prepared.reader) return prepared.run(parameters) && [];
  return /** @type {unknown[][]} */ (prepared.raw().safeIntegers().all(parameters)).map((row) =>
    row.map(String),
  );
}

/**
 * Up to 3.51.2, SQLite can lose commits if it copies its log while another program writes. So it is never left
 * to do that by itself, and does it here with the writers locked out. The last connection to close has them
 * locked out too.
 * @param {typeof Driver} Database @param {Driver.Database} db @param {string} path
 */
export function shortenLog(Database, db, path) {
  let lock;
  try {
    if (fs.statSync(`${path}-wal`).size <= LOG_BYTES_MAX) return;
    lock = connect(Database, path, LOCK_STEP_MS);
    lock.exec("BEGIN IMMEDIATE");
    db.pragma("wal_checkpoint(PASSIVE)");
  } catch {
    // The next call tries again.
  } finally {
    lock?.close();
  }
}
