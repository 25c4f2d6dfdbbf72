import { asError } from "./error.js";
import { Ids } from "./ids.js";

export { SeqmarkError } from "./error.js";
export { offline } from "./offline.js";
export { server } from "./server.js";

/** @type {WebAssembly.Module | undefined} */
let holder;

/** @type {typeof import("./seqmark.js").open} */
export async function open(store, options) {
  try {
    // Bundlers know this form, and copy the file. Streaming would need it to be served with its MIME type.
    holder ??= await WebAssembly.compile(
      await (await fetch(new URL("./seqmark.core.wasm", import.meta.url))).arrayBuffer(),
    );
  } catch (cause) {
    throw asError(cause, "unavailable", "cannot load seqmark.core.wasm");
  }
  return new Ids(holder, store, options);
}
