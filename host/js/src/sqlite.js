// A SQLite file as the store, through better-sqlite3.
//
// The file is open only during a call. So one that is replaced is never mixed with its old log, and the
// note beside it tells whether it has gone back.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { SeqmarkError, asError } from "./error.js";
import { speakingJson } from "./json.js";
import { SqlStore } from "./sql.js";

/** @import * as api from "./seqmark.js" */
/** @import { Connection } from "./sql.js" */
/** @import Driver from "better-sqlite3" */

/** "SQMK", in the file's header. */
const APPLICATION_ID = 0x5351_4d4b;
const LOCK_WAIT_MS = 4_000;
/** A draw waits for a lock in steps of this, and lets the event loop run in between. */
const LOCK_STEP_MS = 10;
const LOCKED = /^SQLITE_(BUSY|LOCKED|PROTOCOL)/;
/** With the system's own errors. */
const PASSING = /^(SQLITE_(FULL|IOERR|CANTOPEN|READONLY|PERM|NOMEM)|E[A-Z]+$)/;

/** @param {string} path @param {any} error */
function translate(path, error) {
  if (LOCKED.test(error.code))
    return new SeqmarkError("unavailable", `the store at ${path} is locked by another program`);
  return asError(
    error,
    PASSING.test(error.code) ? "unavailable" : "other",
    `cannot use the store at ${path}`,
  );
}

/** @param {Driver.Database} db @param {string} path @returns {Connection} */
function connection(db, path) {
  const note = `${path}-note`;
  return {
    begin: (writes) => db.exec(writes ? "BEGIN IMMEDIATE" : "BEGIN"),
    commit: () => db.exec("COMMIT"),
    rollback: () => db.inTransaction && db.exec("ROLLBACK"),
    run(statement, parameters) {
      const prepared = db.prepare(statement);
      if (!prepared.reader) return prepared.run(parameters) && [];
      return /** @type {unknown[][]} */ (prepared.raw().safeIntegers().all(parameters)).map((row) =>
        row.map(String),
      );
    },
    readNote() {
      try {
        return fs.readFileSync(note, "utf8");
      } catch {
        return "";
      }
    },
    writeNote(text) {
      try {
        fs.writeFileSync(note, text, {
          flag: /** @type {any} */ (fs.constants.O_WRONLY | fs.constants.O_CREAT),
        });
      } catch {
        // The note may lag.
      }
    },
    pause: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
    translate: (error) => translate(path, error),
  };
}

/** SQLite would take a missing or empty file for a new database, and throw its log away. @param {string} path */
function isThere(path) {
  const file = fs.statSync(path, { throwIfNoEntry: false });
  const problem = file?.isDirectory()
    ? "is a folder, and a store is a file"
    : file?.size === 0
      ? "is empty. If it was a store, restore a backup; if not, delete it first"
      : !file && fs.existsSync(`${path}-wal`) && !fs.existsSync(path)
        ? `is gone, but its log is there; put it back, or delete ${path}-wal too`
        : undefined;
  if (problem) throw new SeqmarkError("other", `${path} ${problem}`);
  return file !== undefined;
}

class File {
  #Database;
  #store;
  #path;

  /** @param {typeof Driver} Database @param {SqlStore} store @param {string} path */
  constructor(Database, store, path) {
    this.#Database = Database;
    this.#store = store;
    this.#path = path;
  }

  /** @template T @param {string} path @param {number} timeout @param {(db: Driver.Database) => T} work */
  #using(path, timeout, work) {
    const db = new this.#Database(path, { fileMustExist: true, timeout });
    try {
      // On macOS, only `fullfsync` reaches the disk.
      return work(db.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cell_size_check = ON"));
    } finally {
      db.close();
    }
  }

  /** It is filled under another name, so that nobody sees half a store. */
  #create() {
    const folder = dirname(this.#path);
    if (fs.existsSync(join(folder, "seqmark-store"))) {
      throw new SeqmarkError(
        "other",
        `${folder} has a store of seqmark-file.wasm, and a second would start every sequence again`,
      );
    }
    const draft = join(folder, `.seqmark-${randomUUID()}`);
    fs.writeFileSync(draft, "", { flag: "wx", mode: 0o600 });
    try {
      this.#using(draft, LOCK_WAIT_MS, (db) => {
        this.#store.create({ ...connection(db, draft), readNote: () => "", writeNote() {} });
        db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA journal_mode = WAL`);
      });
      fs.linkSync(draft, this.#path);
    } catch (error) {
      if (/** @type {any} */ (error).code !== "EEXIST") throw error;
    } finally {
      fs.rmSync(draft);
    }
    if (process.platform === "win32") return;
    // A store that vanished in a power cut would start again.
    const directory = fs.openSync(folder, "r");
    try {
      fs.fsyncSync(directory);
    } finally {
      fs.closeSync(directory);
    }
  }

  /** @param {number} timeout @param {string} action @param {string} name @param {string} body */
  call(timeout, action, name, body) {
    try {
      if (action === "create" && !isThere(this.#path)) this.#create();
      if (!isThere(this.#path))
        throw new SeqmarkError("not-found", `there is no store at ${this.#path}; \`create\` makes one`);
      // Links are followed, because the log and the note lie beside the real file.
      const path = fs.realpathSync(this.#path);
      return this.#using(path, timeout, (db) => {
        if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
          throw new SeqmarkError("other", `${path} is not a Seqmark store, but another program's database`);
        }
        return this.#store.call(connection(db, path), action, name, body);
      });
    } catch (error) {
      throw translate(this.#path, error);
    }
  }
}

/** @param {string} path */
async function load(path) {
  const driver = await import("better-sqlite3").catch((cause) => {
    throw asError(cause, "invalid", "a file as the store needs `npm install better-sqlite3`");
  });
  const module = await WebAssembly.compile(
    await fs.promises.readFile(new URL("seqmark-sql.core.wasm", import.meta.url)),
  );
  return new File(driver.default, new SqlStore(module), path);
}

/** @type {typeof api.sqlite} */
export function sqlite(given) {
  if (typeof given !== "string" || given === "" || given.includes("://")) {
    throw new SeqmarkError("invalid", "`sqlite` takes a file's path; for a URL, use a server");
  }
  // Absolute, so that neither a later `chdir` nor a name like `:memory:` changes its meaning.
  const path = resolve(given);
  /** @type {Promise<File> | undefined} */
  let loading;
  return speakingJson(async (action, name, body) => {
    const file = await (loading ??= load(path));
    if (!/^(reserve|number)/.test(action)) return file.call(LOCK_WAIT_MS, action, name, body);
    for (const began = performance.now(); ; await sleep(1)) {
      try {
        return file.call(LOCK_STEP_MS, action, name, body);
      } catch (error) {
        if (!String(error).endsWith("locked by another program") || performance.now() - began > LOCK_WAIT_MS)
          throw error;
      }
    }
  });
}
