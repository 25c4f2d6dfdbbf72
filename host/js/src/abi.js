// The component model's canonical ABI, for as much of the WIT as this package calls. Generated bindings
// would be larger than all the rest that a browser downloads.

import { CODES, SeqmarkError, asError } from "./error.js";

/**
 * How a WIT type lies in memory. One with `flat` can be passed as core values too.
 * @template T
 * @typedef {{
 *   size: number, align: number,
 *   load(from: Instance, at: number): T,
 *   store(to: Instance, at: number, value: T): void,
 *   flat?(to: Instance, value: T): (number | bigint)[],
 * }} Type
 */

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {number} offset @param {number} align */
const aligned = (offset, align) => Math.ceil(offset / align) * align;

/** A running core module. After a trap another takes its place. */
export class Instance {
  #start;
  /** @type {Record<string, any> | undefined} */
  #exports;
  #view = new DataView(new ArrayBuffer(0));

  /** @param {WebAssembly.Module} module @param {WebAssembly.Imports} imports */
  constructor(module, imports) {
    this.#start = () => new WebAssembly.Instance(module, imports).exports;
  }

  /** @returns {Record<string, any>} */
  get exports() {
    return (this.#exports ??= this.#start());
  }

  /** Growing the memory ends the old view. */
  get view() {
    const { buffer } = this.exports.memory;
    return this.#view.buffer === buffer ? this.#view : (this.#view = new DataView(buffer));
  }

  /** @param {number} size @param {number} align @returns {number} */
  allocate(size, align) {
    return this.exports.cabi_realloc(0, 0, align, size) >>> 0;
  }

  /**
   * Calls an export. Its arguments must be of their types already.
   * @template T
   * @param {string} name @param {[Type<any>, unknown][]} given @param {Type<T | SeqmarkError>} [returns]
   * @returns {T}
   */
  call(name, given, returns) {
    let value;
    try {
      const at = this.exports[name](...given.flatMap(([type, argument]) => this.#lower(type, argument)));
      value = returns?.load(this, at >>> 0);
      if (returns) this.exports[`cabi_post_${name}`](at);
    } catch (cause) {
      this.#exports = undefined;
      throw asError(cause, "other", "the allocator trapped, and the IDs that it held are a gap");
    }
    if (value instanceof SeqmarkError) throw value;
    return /** @type {T} */ (value);
  }

  /** Arguments that make more than 16 core values are given as one record, and go by its address.
   * @param {Type<any>} type @param {unknown} value */
  #lower(type, value) {
    if (type.flat) return type.flat(this, value);
    const at = this.allocate(type.size, type.align);
    type.store(this, at, value);
    return [at];
  }
}

/** @type {Type<boolean>} */
export const bool = {
  size: 1,
  align: 1,
  load: (from, at) => from.view.getUint8(at) !== 0,
  store: (to, at, value) => to.view.setUint8(at, Number(value)),
  flat: (_, value) => [Number(value)],
};

/** @type {Type<number>} */
export const u32 = {
  size: 4,
  align: 4,
  load: (from, at) => from.view.getUint32(at, true),
  store: (to, at, value) => to.view.setUint32(at, value, true),
  flat: (_, value) => [value],
};

/** @type {Type<bigint>} */
export const u64 = {
  size: 8,
  align: 8,
  load: (from, at) => from.view.getBigUint64(at, true),
  store: (to, at, value) => to.view.setBigUint64(at, value, true),
  flat: (_, value) => [value],
};

/** @type {Type<bigint>} */
export const s64 = { ...u64, load: (from, at) => from.view.getBigInt64(at, true) };

/**
 * A type that is an address and a length.
 * @template T
 * @param {(from: Instance, at: number, length: number) => T} lift
 * @param {(to: Instance, value: T) => number[]} flat
 * @returns {Type<T> & { lift(from: Instance, at: number, length: number): T }}
 */
function span(lift, flat) {
  return {
    size: 8,
    align: 4,
    lift,
    flat,
    load: (from, at) => lift(from, u32.load(from, at), u32.load(from, at + 4)),
    store: (to, at, value) => flat(to, value).forEach((half, place) => u32.store(to, at + 4 * place, half)),
  };
}

export const string = span(
  (from, at, length) => decoder.decode(new Uint8Array(from.view.buffer, at, length)),
  (to, text) => {
    const bytes = encoder.encode(text);
    const at = to.allocate(bytes.length, 1);
    new Uint8Array(to.view.buffer).set(bytes, at);
    return [at, bytes.length];
  },
);

/** @template T @param {Type<T>} item */
export const list = (item) =>
  span(
    (from, at, length) => Array.from({ length }, (_, place) => item.load(from, at + place * item.size)),
    (to, items) => {
      const at = to.allocate(items.length * item.size, item.align);
      items.forEach((value, place) => item.store(to, at + place * item.size, value));
      return [at, items.length];
    },
  );

/** `list<s64>`, read in one copy. It is only ever a result. @type {Type<BigInt64Array>} */
export const ids = span(
  (from, at, length) => new BigInt64Array(from.view.buffer, at, length).slice(),
  () => [],
);

/**
 * @template {Record<string, unknown>} T
 * @param {{ [Field in keyof T]: Type<T[Field]> }} fields
 * @returns {Type<T>}
 */
export function record(fields) {
  let [end, align] = [0, 1];
  const places = Object.entries(fields).map(([field, type]) => {
    const offset = aligned(end, type.align);
    [end, align] = [offset + type.size, Math.max(align, type.align)];
    return { field, type, offset };
  });
  return {
    size: aligned(end, align),
    align,
    load: (from, at) =>
      /** @type {T} */ (
        Object.fromEntries(places.map((each) => [each.field, each.type.load(from, at + each.offset)]))
      ),
    store: (to, at, value) =>
      places.forEach((each) => each.type.store(to, at + each.offset, value[each.field])),
  };
}

/** @template T @param {Type<T>} some @returns {Type<T | undefined>} */
export const option = (some) => ({
  size: some.align + some.size,
  align: some.align,
  load: (from, at) => (bool.load(from, at) ? some.load(from, at + some.align) : undefined),
  store(to, at, value) {
    bool.store(to, at, value != null);
    if (value != null) some.store(to, at + some.align, value);
  },
});

/** `result<T, error>`, which is never a field. @template T @param {Type<T>} [ok] @returns {Type<T | SeqmarkError>} */
export function result(ok) {
  const align = Math.max(ok?.align ?? 1, 4);
  return {
    size: aligned(align + Math.max(ok?.size ?? 0, 12), align),
    align,
    load: (from, at) =>
      bool.load(from, at)
        ? new SeqmarkError(CODES[from.view.getUint8(at + align)], string.load(from, at + align + 4))
        : /** @type {T} */ (ok?.load(from, at + align)),
    store(to, at, value) {
      bool.store(to, at, value instanceof SeqmarkError);
      if (!(value instanceof SeqmarkError)) return ok?.store(to, at + align, value);
      to.view.setUint8(at + align, CODES.indexOf(value.code));
      string.store(to, at + align + 4, value.message);
    },
  };
}
