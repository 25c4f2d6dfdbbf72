// A Worker cannot compile wasm as it runs, so it imports the modules.

import { overStorage } from "./durable-object.js";
import { Ids } from "./ids.js";
import sqlStore from "./seqmark-sql.core.wasm";
import holder from "./seqmark.core.wasm";

export { SeqmarkError } from "./error.js";
export { server } from "./server.js";

/** @type {typeof import("./seqmark.js").open} */
export const open = async (...[store, options]) => new Ids(holder, store, options);

/** @type {typeof import("./seqmark.js").durableObject} */
export const durableObject = (storage) => overStorage(sqlStore, storage);
