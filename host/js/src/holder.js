// seqmark.core.wasm, which holds the blocks and has every rule about them.

import { Instance, bool, ids, option, record, result, s64, string, u32, u64 } from "./abi.js";
import { SeqmarkError } from "./error.js";

/** @import { Request, Reservation } from "./seqmark.js" */
/** @typedef {{ request: Request, ticket: bigint }} Wanted */
/** @typedef {{ values: BigInt64Array, expiresMs?: bigint, isLow: boolean }} Taken */

const HOLDER = "seqmark:hosting/holder@1.1.0";

const block = record({ first: s64, step: s64, count: u64 });
const seen = option(record({ generation: u64, tidemark: s64 }));
const wanted = record({
  request: record({ key: string, name: string, need: u64, want: option(u64), seen }),
  ticket: u64,
});
const reservation = record({ block, generation: u64, auto: bool, layout: option(string) });
const supply = record({ wanted, reservation, nowMs: u64 });
const returns = {
  take: result(record({ values: ids, expiresMs: option(u64), isLow: bool })),
  takeBlock: result(option(block)),
  takeNumber: result(record({ number: option(string), isLow: bool })),
  ask: result(wanted),
  supply: result(bool),
};

const now = () => BigInt(Date.now());

/** @param {unknown} name @returns {[typeof string, string]} */
function named(name) {
  if (typeof name !== "string") throw new SeqmarkError("invalid", `a name is a string, not ${typeof name}`);
  return [string, name];
}

/** Writing to memory would wrap a number that does not fit, and so turn it into other IDs.
 * @param {Reservation} reply */
function checkFits(reply) {
  const signed = [reply?.block?.first, reply?.block?.step];
  const fits = (/** @type {unknown} */ value) =>
    typeof value === "bigint" && BigInt.asIntN(64, value) === value;
  if (
    ![...signed, reply?.block?.count, reply?.generation].every(fits) ||
    reply.block.count < 0 ||
    reply.generation < 0
  ) {
    throw new SeqmarkError("other", "a store must give first, step, count and generation as 64-bit bigints");
  }
}

export class Holder {
  #instance;
  /** That in which its blocks were reserved. */
  #lifeSeen;

  /** @param {WebAssembly.Module} module @param {(() => number) | undefined} life */
  constructor(module, life) {
    this.life = life;
    this.#lifeSeen = life?.();
    const unused = () => {
      throw new Error("`holder` calls no import");
    };
    this.#instance = new Instance(module, {
      "seqmark:ids/store@1.0.0": { reserve: unused, "now-ms": unused },
    });
  }

  /** Drops the blocks that another copy of this machine may have too, and those that are on their way. */
  #checkLife() {
    const life = this.life?.();
    if (life === this.#lifeSeen) return;
    this.dropAll();
    this.#lifeSeen = life;
  }

  /** @param {string} name @param {number} most @param {number} nowMs @returns {Taken} */
  take(name, most, nowMs) {
    this.#checkLife();
    return this.#instance.call(
      `${HOLDER}#take`,
      [named(name), [u32, most], [u64, BigInt(nowMs)]],
      returns.take,
    );
  }

  /** @param {string} name @param {bigint} count */
  takeBlock(name, count) {
    this.#checkLife();
    return this.#instance.call(
      `${HOLDER}#take-block`,
      [named(name), [u64, count], [u64, now()]],
      returns.takeBlock,
    );
  }

  /** @param {string} name */
  takeNumber(name) {
    this.#checkLife();
    return this.#instance.call(`${HOLDER}#take-number`, [named(name), [u64, now()]], returns.takeNumber);
  }

  /** @param {string} name @returns {Wanted} */
  ask(name, count = 1n, isBlock = false) {
    return this.#instance.call(
      `${HOLDER}#ask`,
      [named(name), [u64, count], [bool, isBlock], [u64, now()]],
      returns.ask,
    );
  }

  /** @param {Wanted} asked @param {Reservation} reply */
  supply(asked, reply) {
    checkFits(reply);
    this.#instance.call(
      `${HOLDER}#supply`,
      [[supply, { wanted: asked, reservation: reply, nowMs: now() }]],
      returns.supply,
    );
  }

  /** @param {string} name */
  dropBlock(name) {
    this.#instance.call("seqmark:ids/sequence@1.0.0#drop-block", [named(name)]);
  }

  dropAll() {
    this.#instance.call("seqmark:hosting/lifecycle@1.1.0#drop-all", []);
  }
}
