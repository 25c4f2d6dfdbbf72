// A lease of IDs in IndexedDB, which the pages of one origin take parts of with no network.

import { SeqmarkError } from "./error.js";

/** @import * as api from "./seqmark.js" */
/**
 * One sequence's lease. `turn` rises whenever blocks are added or dropped.
 * @typedef {{ blocks: api.Reservation[], turn: number, seen?: api.Position, identity?: string }} Lease
 */

const LEASES = "leases";
/** A page takes at most this share of a lease at a time, since a reload wastes what it has taken. */
const PARTS = 20n;

/** @param {bigint[]} numbers */
const least = (...numbers) => numbers.reduce((a, b) => (a < b ? a : b));
/** @param {bigint[]} numbers */
const most = (...numbers) => numbers.reduce((a, b) => (a > b ? a : b));
/** @param {Lease} lease */
const left = (lease) => lease.blocks.reduce((sum, { block }) => sum + block.count, 0n);

/** @param {string} name @returns {Promise<IDBDatabase>} */
function openDatabase(name) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(name, 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(LEASES);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
}

/** Takes the first IDs that suit. Any before them become a gap, since a page's IDs move one way.
 * @param {Lease} lease @param {api.Request} request @param {bigint} size @returns {api.Reservation | undefined} */
function takePart(lease, { need, want, purpose }, size) {
  // The server then says why a scattered sequence has no blocks.
  const suits = (layout = "") => purpose !== "block" || !layout.startsWith("scattered");
  const place = lease.blocks.findIndex(({ block, layout }) => block.count >= need && suits(layout));
  if (place < 0) return undefined;
  const [{ block, generation, layout }] = (lease.blocks = lease.blocks.slice(place));
  const count = least(block.count, most(need, least(want ?? need, size / PARTS)));
  const part = { block: { ...block, count }, generation, auto: false, layout };
  [block.first, block.count] = [block.first + block.step * count, block.count - count];
  if (block.count === 0n) lease.blocks.shift();
  return part;
}

/** @type {typeof api.offline} */
export function offline(store, { lease: given = 10_000 } = {}) {
  if (!store?.urls) throw new SeqmarkError("invalid", "`offline` takes server(url, token)");
  if (!Number.isSafeInteger(given) || given < 1)
    throw new SeqmarkError("invalid", `a lease cannot be ${given} IDs`);
  const size = BigInt(given);
  /** @type {Promise<IDBDatabase> | undefined} */
  let opening;
  /** @type {Map<string, Promise<api.Reservation | undefined>>} */
  const renewals = new Map();
  /** The sequences that this page has drawn from. @type {Map<string, api.Request>} */
  const used = new Map();

  /**
   * No other tab comes between the read and the write, and the write is on disk before this resolves.
   * @template T @param {string} key @param {(lease: Lease) => T} change @returns {Promise<T>}
   */
  async function update(key, change) {
    try {
      const database = await (opening ??= openDatabase(`seqmark ${store.urls}`));
      database.onversionchange = () => database.close();
      const transaction = database.transaction(LEASES, "readwrite", { durability: "strict" });
      const reading = transaction.objectStore(LEASES).get(key);
      return await new Promise((resolve, reject) => {
        transaction.onabort = () => reject(transaction.error);
        reading.onsuccess = () => {
          const lease = reading.result ?? { blocks: [], turn: 0 };
          const value = change(lease);
          if (lease.turn > 0) transaction.objectStore(LEASES).put(lease, key);
          transaction.oncomplete = () => resolve(value);
        };
      });
    } catch (error) {
      // The user may have cleared the site's data, which closes the database.
      opening = undefined;
      throw error;
    }
  }

  /** Fills the lease. Time-ordered IDs and numbers with a date would go stale in it, and are returned.
   * @param {api.Request} request */
  async function fill(request) {
    const lease = await update(request.key, (found) => found);
    if (lease.identity && (store.identity ??= lease.identity) !== lease.identity) {
      throw new SeqmarkError(
        "other",
        `the lease of "${request.name}" is from another store, whose IDs could repeat these`,
      );
    }
    const [short, seen] = [most(size - left(lease), request.need), lease.seen ?? request.seen];
    // Until a number is known to have no date, a whole lease of them could be wasted.
    const want = request.purpose === "numbers" && !lease.seen ? request.want : short;
    const upTo = () => store.reserve({ ...request, want, seen });
    // An exact count passes over a fixed block size, but is refused near the end of the range.
    const whole = async () => store.reserve({ ...request, need: short, want: undefined, seen });
    const reply = await (lease.seen
      ? whole().catch((error) =>
          ["exhausted", "invalid"].includes(error.code) ? upTo() : Promise.reject(error),
        )
      : upTo());
    if (/^time|^[^;]*life=/.test(reply.layout ?? "")) {
      await update(request.key, (found) => delete found.seen);
      return reply;
    }
    const { block, generation } = reply;
    await update(request.key, (found) => {
      // Another tab's block may be a later one. This one is then a gap.
      if (found.turn !== lease.turn) return;
      const tidemark = block.first + block.step * (block.count - 1n);
      Object.assign(found, {
        turn: found.turn + 1,
        seen: { generation, tidemark },
        identity: store.identity,
      });
      found.blocks.push(reply);
    });
    return undefined;
  }

  /** @param {api.Request} request */
  function renew(request) {
    const renewal = fill(request).finally(() => renewals.delete(request.key));
    renewals.set(request.key, renewal);
    return renewal;
  }

  /** @param {api.Request} request */
  async function renewIfLow(request) {
    const isLow = await update(request.key, (lease) => lease.turn > 0 && left(lease) < size / 2n);
    if (isLow && !renewals.has(request.key)) await renew({ ...request, need: 1n });
  }

  const onOnline = () => used.forEach((request) => renewIfLow(request).catch(() => {}));
  addEventListener("online", onOnline);

  return {
    async reserve(request) {
      for (;;) {
        const found = await update(request.key, (lease) => ({
          part: takePart(lease, request, size),
          left: left(lease),
        }));
        if (found.part) {
          used.set(request.key, request);
          if (found.left < size / 2n && !renewals.has(request.key)) renewIfLow(request).catch(() => {});
          return found.part;
        }
        // One that is under way may have begun while there was no network.
        const passed = await (
          renewals.get(request.key)?.then(
            () => {},
            () => {},
          ) ?? renew(request)
        ).catch((cause) => {
          if (cause.code !== "unavailable") throw cause;
          const message = `no IDs of "${request.name}" are left in the lease, and it cannot be renewed: ${cause.message}`;
          throw new SeqmarkError("unavailable", message, { cause });
        });
        if (passed) return passed;
      }
    },
    call: store.call,
    drop: (key) =>
      update(
        key,
        (lease) => void (lease.turn > 0 && Object.assign(lease, { blocks: [], turn: lease.turn + 1 })),
      ),
    async close() {
      removeEventListener("online", onOnline);
      await store.close?.();
      (await opening)?.close();
    },
  };
}
