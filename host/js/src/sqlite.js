// A SQLite file as the store, through better-sqlite3.
//
// The file is open only during a call. So one that is replaced is never mixed with its old log.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { SeqmarkError, asError } from "./error.js";
import { compileSql } from "./inlined.js";
import { plain, reservingSync, speakingJson } from "./json.js";
import { defaultStore, fileFacts, readOrNothing, whereabouts } from "./machine.js";
import { SqlStore } from "./sql.js";
import { LOCK_STEP_MS, connect, run, shortenLog } from "./sqlite-file.js";
import { Witness } from "./witness.js";

/** @import * as api from "./seqmark.js" */
/** @import { Connection } from "./sql.js" */
/** @import Driver from "better-sqlite3" */

/** When a file that is missing is made. @typedef {"now" | "at-create" | "never"} Made */

/** "SQMK", in the file's header. */
const APPLICATION_ID = 0x5351_4d4b;
const LOCK_WAIT_MS = 4_000;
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

/** @param {Driver.Database} db @param {string} path @param {Witness} witness @returns {Connection} */
function connection(db, path, witness) {
  return {
    begin: (writes) => db.exec(writes ? "BEGIN IMMEDIATE" : "BEGIN"),
    commit: () => db.exec("COMMIT"),
    rollback: () => db.inTransaction && db.exec("ROLLBACK"),
    run: (statement, parameters) =>
      statement.startsWith("/* witness */")
        ? witness.run(statement, parameters)
        : run(db, statement, parameters),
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
  #made;
  #allowsReuse;
  #witness;
  #isMountChecked = false;

  /** @param {typeof Driver} Database @param {SqlStore} store @param {string} path @param {Made} made
   * @param {boolean} allowsReuse */
  constructor(Database, store, path, made, allowsReuse) {
    this.#allowsReuse = allowsReuse;
    this.#witness = new Witness(Database);
    this.#made = made;
    this.#Database = Database;
    this.#store = store;
    this.#path = path;
  }

  /** @template T @param {string} path @param {number} timeout @param {(db: Driver.Database) => T} work */
  #using(path, timeout, work) {
    const db = connect(this.#Database, path, timeout);
    try {
      return work(db);
    } finally {
      db.close();
      this.#witness.close();
    }
  }

  /** @param {Connection} open @param {string} file @param {string} path */
  #tellOfFile(open, file, path) {
    this.#store.call(open, "witness", "", JSON.stringify(whereabouts(path, this.#witness.file())));
    const facts = {
      ...fileFacts(file, path),
      mounts: this.#isMountChecked ? "" : readOrNothing("/proc/self/mountinfo"),
    };
    this.#store.call(open, "file", "", JSON.stringify(facts));
    this.#isMountChecked = file === path;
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
    const lasting = dirname(fs.mkdirSync(folder, { recursive: true }) ?? this.#path);
    const draft = join(folder, `.seqmark-${randomUUID()}`);
    fs.writeFileSync(draft, "", { flag: "wx", mode: 0o600 });
    try {
      this.#using(draft, LOCK_WAIT_MS, (db) => {
        const open = connection(db, draft, this.#witness);
        this.#tellOfFile(open, draft, join(fs.realpathSync(folder), basename(this.#path)));
        if (this.#allowsReuse) this.#store.call(open, "allow-reuse", "", "");
        this.#store.create(open);
        db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA journal_mode = WAL`);
      });
      fs.linkSync(draft, this.#path);
    } catch (error) {
      // Another program may have made the store meanwhile, and even drawn from it.
      if (!isThere(this.#path)) throw error;
    } finally {
      fs.rmSync(draft);
    }
    if (process.platform === "win32") return;
    // A store that vanished in a power cut would start again.
    for (let each = folder; ; each = dirname(each)) {
      const directory = fs.openSync(each, "r");
      try {
        fs.fsyncSync(directory);
      } finally {
        fs.closeSync(directory);
      }
      if (each === lasting) return;
    }
  }

  /** @param {number} timeout @param {string} action @param {string} name @param {string} body */
  call(timeout, action, name, body) {
    try {
      const mayMake = this.#made === "now" || (this.#made === "at-create" && action === "create");
      if (mayMake && !isThere(this.#path)) this.#create();
      if (!isThere(this.#path)) {
        const advice =
          this.#made === "never"
            ? "check the path. If there never was one, `seqmark init` or `sqlite(path, { create: true })` makes it"
            : "`create` makes one";
        throw new SeqmarkError("not-found", `there is no store at ${this.#path}; ${advice}`);
      }
      // One that goes missing later is lost, and not new.
      this.#made = "never";
      // Links are followed, because the log lies beside the real file.
      const path = fs.realpathSync(this.#path);
      return this.#using(path, timeout, (db) => {
        if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
          throw new SeqmarkError("other", `${path} is not a Seqmark store, but another program's database`);
        }
        const open = connection(db, path, this.#witness);
        this.#tellOfFile(open, path, path);
        const reply = this.#store.call(open, action, name, body);
        shortenLog(this.#Database, db, path);
        return reply;
      });
    } catch (error) {
      throw translate(this.#path, error);
    }
  }
}

async function loadSqlite() {
  const driver = await import("better-sqlite3").catch((cause) => {
    throw asError(cause, "invalid", "this store needs `npm install better-sqlite3`");
  });
  return { Database: driver.default, store: new SqlStore(await compileSql()) };
}

/** @type {typeof api.forgetfulForTests} */
export function forgetfulForTests() {
  return overSqlite(async () => {
    const { Database, store } = await loadSqlite();
    // It is never told of that witness, and so never opens it.
    const open = connection(new Database(":memory:"), "memory", new Witness(Database));
    store.create(open);
    return { call: (_, ...call) => store.call(open, ...call) };
  });
}

/** @param {string} given @param {string} path @param {Made} made @param {boolean} allowsReuse */
async function load(given, path, made, allowsReuse) {
  const { Database, store } = await loadSqlite();
  store.call(/** @type {Connection} */ ({}), "check-path", given, "");
  return new File(Database, store, path, made, allowsReuse);
}

/** @type {typeof api.sqlite} */
export function sqlite(...all) {
  const [given, options = {}] = all.length > 0 ? all : [defaultStore()];
  if (typeof given !== "string" || given === "" || /^\s*\w+:\/\//.test(given)) {
    throw new SeqmarkError("invalid", "`sqlite` takes a file's path; for a URL, use a server");
  }
  // Absolute, so that a later `chdir` does not change its meaning.
  const path = resolve(given);
  const { create, allowReuse } = /** @type {api.SqliteOptions} */ (plain(options));
  const made = create === true ? "now" : all.length === 0 ? "at-create" : "never";
  return overSqlite(() => load(given, path, made, allowReuse === true));
}

/** @param {() => Promise<Pick<File, "call">>} load @returns {api.Store} */
function overSqlite(load) {
  /** @type {ReturnType<typeof load> | undefined} */
  let loading;
  /** @type {Pick<File, "call"> | undefined} */
  let loaded;
  /** @type {unknown} */
  let failure;
  const store = speakingJson(async (action, name, body) => {
    const file = await (loading ??= load());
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
  return {
    ...store,
    // A failure is for the first call to tell.
    load: () =>
      (loading ??= load()).then(
        (file) => void (loaded = file),
        (error) => void (failure = error),
      ),
    reserveSync: reservingSync((...call) => {
      if (!loaded) throw failure;
      return loaded.call(LOCK_WAIT_MS, ...call);
    }),
  };
}
