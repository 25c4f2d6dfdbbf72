// The file in which the account's witness is kept. It is open only during a call.

import fs from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

import { SeqmarkError } from "./error.js";
import { witnessFolder } from "./machine.js";
import { connect, run, shortenLog } from "./sqlite-file.js";

/** @import Driver from "better-sqlite3" */

const LOCK_WAIT_MS = 2_000;

export class Witness {
  #Database;
  #path = join(witnessFolder(), "witness.db");
  /** @type {Driver.Database | undefined} */
  #db;

  /** @param {typeof Driver} Database */
  constructor(Database) {
    this.#Database = Database;
  }

  #make() {
    if (!isAbsolute(this.#path)) throw new Error("its folder is not an absolute path");
    fs.mkdirSync(dirname(this.#path), { recursive: true });
    try {
      fs.writeFileSync(this.#path, "", { flag: "wx", mode: 0o600 });
    } catch (error) {
      if (/** @type {any} */ (error).code !== "EEXIST") throw error;
    }
    return this.#path;
  }

  /** Its path, unless it cannot be made. The first statement then says why. */
  file() {
    try {
      return this.#make();
    } catch {
      return undefined;
    }
  }

  /** @param {string} statement @param {string[]} parameters */
  run(statement, parameters) {
    try {
      return run((this.#db ??= connect(this.#Database, this.#make(), LOCK_WAIT_MS)), statement, parameters);
    } catch (error) {
      throw new SeqmarkError("other", `${this.#path}: ${/** @type {Error} */ (error).message}`);
    }
  }

  close() {
    if (this.#db) shortenLog(this.#Database, this.#db, this.#path);
    this.#db?.close();
    this.#db = undefined;
  }
}
