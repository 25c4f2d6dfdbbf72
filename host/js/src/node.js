import { Ids } from "./ids.js";
import { compileHolder } from "./inlined.js";
import { watchLife } from "./machine.js";
import { server } from "./server-sync.js";
import { sqlite } from "./sqlite.js";

export { SeqmarkError } from "./error.js";
export { forgetfulForTests } from "./sqlite.js";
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
  shared ??= { holder: await compileHolder(), life: watchLife() };
  const ids = new Ids(shared.holder, store, options, shared.life);
  await store?.load?.();
  return ids;
}
