// Makes Node's two entries. Each has the wasm inside it, since a bundler for servers copies no other files.

import { execSync } from "node:child_process";
import { copyFileSync } from "node:fs";

const esbuild = "npx --yes --prefer-offline esbuild@0.28.2 --log-level=warning";
const common = "--bundle --platform=node --packages=external --loader:.wasm=base64";
for (const own of [
  "src/server-thread.js --format=cjs --outfile=dist/server-thread.txt",
  "src/node.js --format=esm --outfile=dist/node.js",
  // Jest runs no `import()`.
  "src/node.js --format=cjs --outfile=dist/node.cjs --supported:dynamic-import=false",
]) {
  execSync(`${esbuild} ${common} ${own}`, { stdio: "inherit" });
}
copyFileSync("src/seqmark.d.ts", "dist/seqmark.d.cts");
