// A program written against the npm package 2.0.0. It must pass as it is. Its argument is a server's URL.

import assert from "node:assert/strict";
import { forgetfulForTests, open, server, sqlite } from "seqmark";

async function use(ids) {
  await ids.create("bills", { format: "{end-yy}/{n}", ledger: true, reset: "yearly", yearStarts: "04-01" });
  const entry = await ids.issue("bills", { key: "a", date: "2025-03-31" });
  assert.deepEqual([entry.number, entry.date, entry.note], ["25/1", "2025-03-31", null]);
  assert.equal((await ids.issue("bills", { key: "b", date: "2025-04-01" })).number, "26/1");
  await ids.create("visits");
  assert.equal(ids.nextSync("visits"), 1n);
  await ids.close();
}

await use(await open(forgetfulForTests()));
await use(await open(sqlite("new.db", { create: true })));
console.log("passed on a file");
await use(await open(server(process.argv[2], process.env.SEQMARK_TOKEN, { rounds: 2 })));
console.log("passed on a server");
