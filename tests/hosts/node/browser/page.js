// A page that works with no network, and what the tests call in it.
import { offline, open, server } from "seqmark";

let opening;
const handles = {};

globalThis.draw = async (url, token, name, count) => {
  const ids = [];
  try {
    opening ??= open(offline(server(url, token, { rounds: 1 }), { lease: 1_000 }));
    const handle = await (handles[name] ??= (await opening).handle(name));
    while (ids.length < count) ids.push(String(handle.tryNext() ?? (await handle.next())));
    return { ids };
  } catch (error) {
    return { ids, error: `${error.code}: ${error.message}` };
  }
};

const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
const { transaction } = IDBDatabase.prototype;

globalThis.leased = async () => {
  const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
  const leases = await done(transaction.call(database, "leases").objectStore("leases").getAll());
  return leases.flatMap(({ blocks }) => blocks).reduce((sum, { block }) => sum + Number(block.count), 0);
};

globalThis.durabilities = [];
IDBDatabase.prototype.transaction = function (...given) {
  const begun = transaction.apply(this, given);
  globalThis.durabilities.push(begun.durability);
  return begun;
};

// The page's own files must be there when the network is not.
globalThis.kept = (async () => {
  await navigator.serviceWorker.register("keeper.js");
  await navigator.serviceWorker.ready;
  const files = performance
    .getEntriesByType("resource")
    .map(({ name }) => name)
    .filter((name) => name.endsWith(".js"));
  await (
    await caches.open("page")
  ).addAll([...new Set([location.href, "/seqmark/seqmark.core.wasm", ...files])]);
})().catch((error) => navigator.onLine && Promise.reject(error));
