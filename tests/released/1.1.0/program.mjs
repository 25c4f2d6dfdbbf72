// A program written against the npm package 1.1.0. It must pass as it is. Its argument is a server's URL.

import assert from "node:assert/strict";
import { SeqmarkError, open, server, sqlite } from "seqmark";

const refused = (call, code) =>
  assert.rejects(call, (error) => error instanceof SeqmarkError && error.code === code);

async function use(ids) {
  const created = await ids.create("orders", { start: 100, step: 10, blockSize: 1, warnAt: 9000 });
  assert.deepEqual([created.name, created.next, created.tidemark], ["orders", 100n, null]);
  await refused(ids.create("orders"), "already-exists");
  assert.equal((await ids.createIfMissing("orders")).warnAt, 9000n);
  assert.equal(await ids.next("orders"), 100n);
  assert.deepEqual(await ids.nextBlock("orders", 2), { first: 110n, step: 10n, count: 2 });
  const orders = await ids.handle("orders");
  assert.equal(orders.tryNext() ?? (await orders.next()), 130n);

  assert.equal((await ids.advance("orders", { past: 500 })).next, 510n);
  assert.equal((await ids.alter("orders", { paused: true })).paused, true);
  await refused(ids.next("orders"), "denied");
  await ids.alter("orders", { paused: false });
  await ids.delete("orders");
  await refused(ids.describe("orders"), "not-found");
  assert.equal((await ids.undelete("orders")).next, 510n);
  assert.equal((await ids.recover(5)).moved, 1);
  ids.dropAll();
  assert.equal(await ids.next("orders"), 560n);
  assert.equal((await ids.restart("orders", { at: 100, allowReuse: true })).next, 100n);

  await ids.create("receipts", { format: "R-{n:3}", ledger: true });
  assert.equal(await ids.nextNumber("receipts", { key: "a" }), "R-001");
  assert.equal((await ids.void("receipts", "R-001", "cancelled")).fate, "voided");
  const lines = [];
  for await (const line of ids.ledger("receipts")) lines.push([line.key, line.reason]);
  assert.deepEqual(lines, [["a", "cancelled"]]);

  await ids.create("pickups", { kind: "scattered", min: 7, max: 8 });
  assert.equal((await ids.next("pickups")) + (await ids.next("pickups")), 15n);
  const kinds = (await ids.list()).map((sequence) => sequence.kind);
  assert.deepEqual(kinds, ["plain", "scattered", "plain"]);
  await ids.close();
}

await use(await open(sqlite("ids.db")));
console.log("passed on a file");
await use(await open(server(process.argv[2], process.env.SEQMARK_TOKEN, { timeout: 30_000 })));
console.log("passed on a server");
