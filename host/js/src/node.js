import { readFile } from "node:fs/promises";

import { Ids } from "./ids.js";

export { SeqmarkError } from "./error.js";
export { server } from "./server.js";
export { sqlite } from "./sqlite.js";

/** @type {WebAssembly.Module | undefined} */
let holder;

/** @type {typeof import("./seqmark.js").open} */
export async function open(store, options) {
  holder ??= await WebAssembly.compile(await readFile(new URL("seqmark.core.wasm", import.meta.url)));
  return new Ids(holder, store, options);
}
