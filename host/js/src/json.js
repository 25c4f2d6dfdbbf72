// The API's JSON, to and from JavaScript's names and numbers.

import { SeqmarkError } from "./error.js";

/** @import { Request, Reservation, Store } from "./seqmark.js" */

/** The members of a sequence that are 64-bit integers in strings. */
const WIDE = new Set([
  "start",
  "step",
  "min",
  "max",
  "warn_at",
  "tidemark",
  "next",
  "left",
  "rewound",
  "last_issued",
  "count",
]);

/** @param {string} what @param {unknown} value */
export function exact(what, value) {
  if (typeof value === "bigint" || Number.isSafeInteger(value))
    return BigInt(/** @type {bigint | number} */ (value));
  const shown = typeof value === "string" ? `the string "${value}"` : String(value);
  throw new SeqmarkError("invalid", `${what} is ${shown}; give a safe integer, or a bigint`);
}

/** Anything else would be taken for no settings, and a start that was meant would be lost.
 * @param {unknown} members @returns {object} */
export function plain(members) {
  if (Object.prototype.toString.call(members) === "[object Object]") return /** @type {object} */ (members);
  throw new SeqmarkError("invalid", `give an object, such as { start: 100 }, and not ${String(members)}`);
}

/** @param {object} members */
export function writeBody(members) {
  const written = Object.entries(plain(members)).map(([member, value]) => [
    member.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
    ["number", "bigint"].includes(typeof value) ? String(exact(member, value)) : value,
  ]);
  return JSON.stringify(Object.fromEntries(written));
}

/** Each part starts with an ampersand. @param {object} members */
export function writeQuery(members) {
  const given = Object.entries(plain(members)).filter(([, value]) => value !== undefined);
  return given.map((pair) => `&${pair.map(encodeURIComponent).join("=")}`).join("");
}

/** @param {Record<string, any>} json @returns {any} */
export function readSequence(json) {
  // A server of release 1.1.0 has the true kind only in `layout`.
  return readLine({ ...json, kind: json.layout?.split(":")[0] ?? json.kind });
}

/** @param {Record<string, any>} json @returns {any} */
export function readLine(json) {
  const read = Object.entries(json).map(([member, value]) => [
    member.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    WIDE.has(member) && value !== null ? BigInt(value) : value,
  ]);
  return Object.fromEntries(read);
}

/** @param {Request} request @returns {[action: string, name: string, body: string]} */
function writeRequest({ name, need, want, seen, purpose = "block" }) {
  const position = seen && { generation: Number(seen.generation), tidemark: String(seen.tidemark) };
  const body = JSON.stringify({ need: Number(need), want: want && Number(want), seen: position });
  return [`reserve?purpose=${purpose}`, name, body];
}

/** @param {string} reply @returns {Reservation} */
function readReservation(reply) {
  const { block, generation, auto, layout } = JSON.parse(reply);
  return {
    block: { first: BigInt(block.first), step: BigInt(block.step), count: BigInt(block.count) },
    generation: BigInt(generation),
    auto,
    layout: layout ?? undefined,
  };
}

/**
 * A store that makes every call as JSON.
 * @param {Required<Store>["call"]} call
 */
export function speakingJson(call) {
  return {
    call,
    reserve: async (/** @type {Request} */ request) => readReservation(await call(...writeRequest(request))),
  };
}

/** A store's `reserveSync`. @param {(action: string, name: string, body: string) => string} call */
export function reservingSync(call) {
  return (/** @type {Request} */ request) => readReservation(call(...writeRequest(request)));
}
