// What Node needs beside this code, which build.js turns into text.

import sql from "./seqmark-sql.core.wasm";
import holder from "./seqmark.core.wasm";

export { default as serverThread } from "../dist/server-thread.txt";

/** @param {unknown} text */
const compile = (text) => WebAssembly.compile(Buffer.from(String(text), "base64"));

export const compileHolder = () => compile(holder);
export const compileSql = () => compile(sql);
