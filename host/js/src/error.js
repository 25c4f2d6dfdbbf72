/** @import { Code } from "./seqmark.js" */

/** In the order of the WIT's cases. @type {Code[]} */
export const CODES = [
  "not-found",
  "already-exists",
  "exhausted",
  "would-reissue",
  "invalid",
  "denied",
  "unavailable",
  "store-rewound",
  "other",
];

export class SeqmarkError extends Error {
  name = "SeqmarkError";

  /** @param {Code} code @param {string} message @param {ErrorOptions} [options] */
  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}

/** What was thrown, as one of ours. @param {unknown} cause @param {Code} code @param {string} what */
export function asError(cause, code, what) {
  if (cause instanceof SeqmarkError) return cause;
  return new SeqmarkError(code, `${what}: ${cause instanceof Error ? cause.message : String(cause)}`, {
    cause,
  });
}
