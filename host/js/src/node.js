import { readFile } from "node:fs/promises";

import { Ids } from "./ids.js";
import { watchLife } from "./machine.js";
import { server } from "./server.js";
import { sqlite } from "./sqlite.js";

export { SeqmarkError } from "./error.js";
export { server, sqlite };

/** @type {{ holder: WebAssembly.Module, life: ReturnType<typeof watchLife> } | undefined} */
let shared;

/** The one that the `seqmark` command would open. */
function commandsStore() {
  const { SEQMARK_STORE, SEQMARK_TOKEN = "" } = process.env;
  if (SEQMARK_STORE === undefined) return sqlite();
  return /^\s*https?:\/\//i.test(SEQMARK_STORE)
    ? server(SEQMARK_STORE, SEQMARK_TOKEN)
    : sqlite(SEQMARK_STORE);
}

/** @type {typeof import("./seqmark.js").open} */
export async function open(...given) {
  // Not for `undefined`, which is a variable that was meant to hold a store.
  const [store, options] = given.length > 0 ? given : [commandsStore()];
  shared ??= {
    holder: await WebAssembly.compile(await readFile(new URL("seqmark.core.wasm", import.meta.url))),
    life: watchLife(),
  };
  return new Ids(shared.holder, store, options, shared.life);
}
