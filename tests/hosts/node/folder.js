// seqmark-file.wasm in Node, with no glue.
//   npx jco transpile seqmark-file.wasm -o seqmark
//   node folder.js FOLDER
import console from "node:console";
import { argv } from "node:process";
import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";
import { admin, sequence } from "./seqmark/seqmark-file.js";

_setPreopens({ "/ids": argv[2] }); // By default the shim opens the whole disk.

try {
  admin.create("orders", { start: 9007199254740993n, blockSize: 100n });
} catch (error) {
  const { payload } = /** @type {{ payload?: { tag: string } }} */ (error);
  if (payload?.tag !== "already-exists") throw error;
}

// IDs are BigInts. Number(id) would round those past 2^53.
console.log(`${sequence.nextValue("orders")} ${sequence.nextValue("orders")}`);
