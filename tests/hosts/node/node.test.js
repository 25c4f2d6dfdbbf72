import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as turn, setTimeout as sleep } from "node:timers/promises";

import Database from "better-sqlite3";
import { SeqmarkError, open, server, sqlite } from "seqmark";

import { TOKEN, eventually, freePort, site } from "./site.js";

const refused = (promise, code, message = /./) =>
  assert.rejects(promise, { name: "SeqmarkError", code, message });
const many = (count, draw) => Promise.all(Array.from({ length: count }, draw));
const from = (first, count) => Array.from({ length: count }, (_, place) => first + BigInt(place));

/** Runs a test on a file, and again on a server. */
function onEachStore(title, check) {
  test(`${title}, in a file`, async (t) => {
    const home = site(t);
    await check(await open(sqlite(home.store, { create: true })), home);
  });
  test(`${title}, on a server`, async (t) => {
    const home = site(t);
    const ids = await open(server((await home.serve()).url, TOKEN));
    await check(ids, home).finally(() => ids.close());
  });
}

onEachStore("IDs past 2^53 are exact, and the command carries on from them", async (ids, home) => {
  const start = 2n ** 63n - 7n;
  const made = await ids.create("Wide/é?", { start, step: 2, blockSize: 1, warnAt: start + 1n });
  assert.deepEqual(
    [made.start, made.next, made.left, made.blockSize, made.warnAt],
    [start, start, 4n, 1, start + 1n],
  );
  assert.equal(await ids.next("wide/É?"), start);
  assert.deepEqual(await ids.nextBlock("Wide/é?", 2), { first: start + 2n, step: 2n, count: 2 });
  assert.equal(home.run("next Wide/é?"), String(start + 6n));
  await refused(ids.next("Wide/é?"), "exhausted");
  await ids.create("down", { start: -start, step: -1 });
  const down = await ids.handle("down");
  assert.deepEqual(
    await many(8, () => down.next()),
    from(start, 8).map((id) => -id),
  );
  await refused(ids.create("rounded", { start: 2 ** 53 }), "invalid", /start is 9007199254740992/);
});

onEachStore("errors carry the WIT's codes", async (ids) => {
  await ids.create("a");
  await ids.next("a");
  await refused(ids.next("missing"), "not-found");
  await refused(ids.create("A"), "already-exists");
  await refused(ids.restart("a", {}), "would-reissue");
  await refused(ids.create("b", { stepp: 2 }), "invalid", /stepp/);
  for (const call of ["create", "createIfMissing", "alter", "advance"])
    await refused(ids[call]("a", 5_000), "invalid", /give an object/);
  await refused(ids.nextBlock("a", "5"), "invalid", /the string "5"/);
  for (const name of ["", "..", " a", 7, undefined]) {
    for (const call of ["next", "handle", "describe", "delete"]) await refused(ids[call](name), "invalid");
  }
  for (const count of [0, -1, 1.5, 2n ** 64n + 1n, 2 ** 41])
    await refused(ids.nextBlock("a", count), "invalid");
  await ids.alter("a", { paused: true });
  await refused(ids.next("a"), "denied", /paused/);
  await ids.close();
  await refused(ids.next("a"), "invalid", /closed/);
});

onEachStore("a change drops the IDs that are held, those of handles too", async (ids) => {
  assert.equal((await many(3, () => ids.createIfMissing("a", { blockSize: 100 })))[2].blockSize, 100);
  const handle = await ids.handle("A");
  assert.deepEqual([await handle.next(), handle.tryNext(), await ids.next("a")], [1n, 2n, 4n]);
  await ids.advance("a", { past: 5_000 });
  assert.deepEqual(
    [handle.tryNext(), await handle.next(), handle.tryNext()],
    [undefined, 5_001n, 5_003n - 1n],
  );
  ids.dropAll();
  assert.equal(await handle.next(), 5_101n);
  await ids.restart("a", { at: 7, allowReuse: true });
  assert.equal(await ids.next("a"), 7n);
  await many(5, (_, place) => ids.create(`b${place}`));
  await ids.delete("a");
  await refused(handle.next(), "not-found");
  assert.deepEqual(
    (await ids.list()).map(({ name }) => name),
    ["b0", "b1", "b2", "b3", "b4"],
  );
});

onEachStore("callers that overlap are served in turn, with no gap", async (ids) => {
  for (const blockSize of [1, 7, "auto"]) {
    const { name } = await ids.create(`size ${blockSize}`, { blockSize });
    assert.deepEqual(await many(60, () => ids.next(name)), from(1n, 60));
  }
  await ids.create("short", { max: 5 });
  const [large, small] = [ids.nextBlock("short", 6), ids.next("short")];
  await refused(large, "exhausted");
  assert.equal(await small, 1n);
});

onEachStore("time-ordered IDs rise, and a handle drops those that have grown old", async (ids) => {
  await ids.create("events", { kind: "time", worker: 3 });
  const [handle, drawn] = [await ids.handle("events"), []];
  for await (const id of handle) if (drawn.push(id) === 10_000) break;
  assert.ok(drawn.every((id, place) => place === 0 || id > drawn[place - 1]));
  await sleep(2_100);
  const before = Date.now();
  assert.equal(handle.tryNext(), undefined);
  assert.ok(Number((await handle.next()) >> 22n) + 1_288_834_974_657 > before - 2_000);
});

/** A store of one's own, with what it was asked. */
function counting(interfere = () => {}) {
  const store = {
    asked: [],
    tidemark: 0n,
    async reserve(request) {
      store.asked.push(request);
      const count = request.want ?? request.need;
      store.tidemark += count;
      const reply = {
        block: { first: store.tidemark - count + 1n, step: 1n, count },
        generation: 0n,
        auto: true,
      };
      return (await interfere(reply, store.asked.length)) ?? reply;
    },
  };
  return store;
}

test("a store that throws or gives nonsense costs one call, and no ID", async () => {
  const block = (members) => (reply) => ({ ...reply, block: { ...reply.block, ...members } });
  const faults = [
    [() => Promise.reject(new TypeError("boom")), "unavailable", /boom/],
    [() => Promise.reject(new SeqmarkError("denied", "not you")), "denied", /not you/],
    [() => "text", "other", /bigints/],
    [block({ first: 2n ** 64n + 1n }), "other", /bigints/],
    [block({ count: 0n }), "other", /not a valid block/],
    [block({ first: 1n }), "store-rewound", /reserved through/],
    [(reply) => ({ ...reply, layout: "later" }), "other", /layout/],
  ];
  for (const [fault, code, message] of faults) {
    const ids = await open(counting((reply, place) => (place === 2 ? fault(reply) : reply)));
    assert.equal(await ids.next("a"), 1n);
    await refused(ids.next("a"), code, message);
    assert.ok((await ids.next("a")) > 2n);
    await refused(ids.create("a"), "invalid", /only reserves/);
  }
});

test("a busy sequence is fetched ahead, so that tryNext stops running dry", async () => {
  for (const fetchAhead of [true, false]) {
    const handle = await (await open(counting(), { fetchAhead })).handle("a");
    let misses = 0;
    for (let drawn = 0; drawn < 200_000; drawn++) {
      if (drawn % 100 === 0) await turn();
      if (handle.tryNext() === undefined) ((misses += Number(drawn > 5_000)), await handle.next());
    }
    assert.equal(misses === 0, fetchAhead, `${misses} misses`);
  }
});

test("a block that was on its way when everything was dropped is a gap", async () => {
  const ids = await open(counting((_, place) => void (place === 1 && ids.dropAll())));
  assert.equal(await ids.next("a"), 2n);
});

test("a frozen server is left for the next, while timers and other sequences go on", async (t) => {
  const home = site(t);
  const servers = [await home.serve(), await home.serve()];
  const ids = await open(
    server([`http://127.0.0.1:${await freePort()}`, ...servers.map(({ url }) => url)], TOKEN, {
      timeout: 1_500,
      rounds: 1,
    }),
  );
  await ids.create("one", { blockSize: 1 });
  await ids.create("held", { blockSize: 100 });
  assert.deepEqual([await ids.next("one"), await ids.next("held")], [1n, 1n]);
  await servers[0].freeze();
  const waiting = ids.next("one");
  assert.equal(
    await Promise.race([
      waiting,
      sleep(20)
        .then(() => ids.next("held"))
        .then((id) => -id),
    ]),
    -2n,
  );
  assert.equal(await waiting, 2n);
  servers[1].signal("SIGSTOP");
  await refused(ids.next("one"), "unavailable", /timed out/);
  await refused(ids.alter("one", { step: 2 }), "unavailable", /may have been made/);
  const cut = refused(ids.next("one"), "invalid", /closed/);
  await sleep(20);
  await ids.close();
  await cut;
});

test("a server with another store, and a wrong token, are refused", async (t) => {
  const [first, second] = [await site(t).serve(), await site(t).serve()];
  for (const { url } of [first, second]) await (await open(server(url, TOKEN))).create("a", { blockSize: 1 });
  const ids = await open(server([first.url, second.url], TOKEN, { rounds: 1 }));
  assert.equal(await ids.next("a"), 1n);
  await first.stop();
  await refused(ids.next("a"), "unavailable", /has another store/);
  await refused((await open(server(second.url, "wrong"))).next("a"), "denied");
  for (const [url, token, options] of [
    ["127.0.0.1:1", TOKEN],
    ["http://me:pw@127.0.0.1", TOKEN],
    [first.url],
    [first.url, "é"],
    [first.url, TOKEN, { timeout: Infinity }],
  ]) {
    assert.throws(() => server(url, token, options), { code: "invalid" });
  }
});

test("a file that has gone back is noticed, here and by the command, until it is recovered", async (t) => {
  const home = site(t);
  const ids = await open(sqlite(home.store, { create: true }));
  await ids.create("a", { blockSize: 1 });
  copyFileSync(home.store, join(home.folder, "old"));
  assert.equal(await ids.next("a"), 1n);
  copyFileSync(join(home.folder, "old"), home.store);
  const stranger = await open(sqlite(home.store));
  await refused(stranger.next("a"), "store-rewound", /recover/);
  assert.throws(() => home.run("next a"), /recover/);
  const { sequences } = await stranger.recover(5, { marginFor: { "a*": 20n }, dryRun: true });
  assert.deepEqual(sequences, [{ name: "a", margin: "20", before: "2", after: "22" }]);
  assert.equal((await stranger.recover(10)).moved, 1);
  assert.deepEqual([await ids.next("a"), home.run("next a")], [12n, "13"]);
  // The command shares its witness, so there is nobody else to hear from.
  copyFileSync(join(home.folder, "old"), home.store);
  assert.deepEqual([(await ids.recover()).moved, await ids.next("a")], [0, 14n]);
});

test("a deleted file is made again only if reuse is allowed", async (t) => {
  const home = site(t);
  async function first(options) {
    const ids = await open(sqlite(home.store, { create: true, ...options }));
    await ids.create("a");
    return ids.next("a");
  }
  assert.equal(await first(), 1n);
  rmSync(home.store);
  await refused(first(), "store-rewound", /which is gone/);
  assert.throws(() => home.run("init"), /which is gone/);
  assert.equal(await first({ allowReuse: true }), 1n);
});

test("a witness that cannot be written counts as missing", async (t) => {
  const [home, before] = [site(t), process.env.SEQMARK_WITNESS];
  writeFileSync((process.env.SEQMARK_WITNESS = join(home.folder, "file")), "");
  t.after(() => (process.env.SEQMARK_WITNESS = before));
  const warn = t.mock.method(console, "warn", () => {});
  const ids = await open(sqlite(home.store, { create: true }));
  await ids.create("a");
  assert.equal(await ids.next("a"), 1n);
  assert.match(warn.mock.calls[0].arguments[0], /witness counts as missing/);
});

test("only create makes a file, and never over what is there", async (t) => {
  const home = site(t);
  const at = (file, create = true) => open(sqlite(join(home.folder, file), { create }));
  for (const call of ["next", "create", "createIfMissing"])
    await refused((await at("none.db", false))[call]("a"), "not-found", /seqmark init/);
  for (const text of [":memory:", "host=db password=x", "~/ids.db", "$DATA/ids.db", "127.0.0.1:8282"])
    await refused((await open(sqlite(text, { create: true }))).create("a"), "invalid", /seems to be/);
  await refused(open(undefined), "invalid");
  assert.ok(!existsSync(join(home.folder, "none.db")));
  new Database(join(home.folder, "theirs.db")).exec("CREATE TABLE t (a)").close();
  Object.entries({ "empty.db": "", "text.db": "x".repeat(999), "gone.db-wal": "log" }).forEach(
    ([file, text]) => writeFileSync(join(home.folder, file), text),
  );
  const causes = {
    "theirs.db": /another program's/,
    "empty.db": /is empty/,
    "text.db": /not a database/,
    "gone.db": /its log/,
    ".": /folder/,
  };
  for (const [file, cause] of Object.entries(causes))
    await refused((await at(file)).create("a"), "other", cause);
  assert.equal(readFileSync(join(home.folder, "gone.db-wal"), "utf8"), "log");
});

test("with no store it opens the command's, and does not make that twice", async (t) => {
  const [home, before] = [site(t), process.env.SEQMARK_HOME];
  process.env.SEQMARK_HOME = home.folder;
  t.after(() => (process.env.SEQMARK_HOME = before));
  const ids = await open();
  await ids.createIfMissing("a", { blockSize: 1 });
  assert.deepEqual([await ids.next("a"), home.run("next a")], [1n, "2"]);
  rmSync(home.store);
  await refused(ids.createIfMissing("a"), "not-found", /no store/);
});

test("a file's log stays short while another program keeps it open", async (t) => {
  const home = site(t);
  const ids = await open(sqlite(home.store, { create: true }));
  await ids.create("a", { blockSize: 1, description: "x".repeat(2_000) });
  const rival = new Database(home.store).exec("SELECT * FROM seqmark_store");
  const sizes = await many(2_500, () => ids.next("a").then(() => statSync(`${home.store}-wal`).size));
  rival.close();
  assert.ok(sizes.at(-1) < Math.max(...sizes) && Math.max(...sizes) < 9 << 20, `${Math.max(...sizes)}`);
});

test("a draw waits for a file's lock while the event loop runs", async (t) => {
  const home = site(t);
  home.run("create a");
  const rival = new Database(home.store).exec("BEGIN IMMEDIATE");
  let drawn;
  (await open(sqlite(home.store))).next("a").then((id) => (drawn = id));
  await sleep(500);
  assert.equal(drawn, undefined);
  rival.close();
  assert.equal(await eventually("it draws", async () => drawn), 1n);
});

onEachStore("numbers have their format, and scattered IDs fill their range", async (ids) => {
  await ids.create("a", { format: "A-{n:3}" });
  assert.deepEqual([await ids.nextNumber("a"), await ids.next("a")], ["A-001", 2n]);
  await ids.create("yearly", { format: "{year}-{n}", reset: "yearly", timeZone: "UTC" });
  assert.equal(await ids.nextNumber("yearly"), `${new Date().getUTCFullYear()}-1`);
  await refused(ids.next("yearly"), "invalid", /resets/);
  const made = await ids.create("pins", { kind: "scattered", min: 100, max: 999, blockSize: 1 });
  assert.equal(made.kind, "scattered");
  await refused(ids.nextBlock("pins", 2), "invalid", /scattered/);
  const pins = await ids.handle("pins");
  const drawn = await many(900, (_, turn) => (turn % 2 ? pins.next() : ids.next("pins")));
  assert.notDeepEqual(drawn, from(100n, 900));
  assert.deepEqual(drawn.sort(), from(100n, 900));
  await refused(ids.next("pins"), "exhausted");
  await ids.create("events", { kind: "time", bits: 53 });
  assert.ok(Number.isSafeInteger(Number(await ids.next("events"))));
});

onEachStore("invoices carry on, and go by their dates", async (ids) => {
  const settings = { format: "{end-yy}/{n}", ledger: true, reset: "yearly", yearStarts: "04-01" };
  assert.equal((await ids.create("inv", settings)).yearStarts, "04-01");
  await ids.advance("inv", { past: "21/30", reason: "moved" });
  const date = "2021-03-31";
  assert.deepEqual(await ids.issue("inv", { key: "a", date }), { number: "21/31", date, note: null });
  assert.match((await ids.issue("inv", { key: "a", date: "2021-04-01" })).note, /dated 2021-03-31/);
  assert.equal(await ids.nextNumber("inv", { key: "b", date: "2021-04-01" }), "22/1");
  assert.equal((await ids.alter("inv", { closedThrough: "2020" })).closedThrough, date);
  await refused(ids.issue("inv", { key: "c", date }), "invalid", /closed/);
  await refused(ids.issue("inv", { key: "c", date: new Date() }), "invalid", /is no date/);
  const lines = [];
  for await (const line of ids.ledger("inv", { period: "2020" }))
    lines.push([line.fate, line.reason, line.date]);
  assert.deepEqual(lines, [
    ["earlier", "moved", null],
    ["issued", null, date],
  ]);
  assert.equal((await ids.ledgerTotals("inv", { from: date })).issued, 2n);
});

onEachStore("a ledger gives a key one number, and accounts for all", async (ids) => {
  await ids.create("inv", { format: "N{n}", ledger: true });
  await refused(ids.nextNumber("inv"), "invalid", /key/);
  const ask = (key) => ids.nextNumber("inv", { key });
  assert.deepEqual([await ask("a"), await ask("b"), await ask("a")], ["N1", "N2", "N1"]);
  assert.equal((await ids.void("inv", "N2", "a slip")).reason, "a slip");
  await ids.advance("inv", { to: 10 });
  const lines = [];
  for await (const line of ids.ledger("inv")) lines.push([line.fate, line.number, line.count, line.key]);
  assert.deepEqual(lines, [
    ["issued", "N1", 1n, "a"],
    ["voided", "N2", 1n, "b"],
    ["skipped", "N3", 7n, null],
  ]);
});
