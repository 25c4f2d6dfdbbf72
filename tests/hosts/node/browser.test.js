import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { chromium } from "playwright-core";

import { eventually, site } from "./site.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

/** Serves the page, and the package with no bundler. `sent` has the package's files that were asked for. */
async function servePages(t) {
  const sent = new Map();
  const pages = createServer(async ({ url }, reply) => {
    const [, inPackage] = url.split("/seqmark/");
    const file = inPackage ? `node_modules/seqmark/src/${inPackage}` : `browser${url}`;
    const bytes = await readFile(new URL(file, import.meta.url)).catch(() => undefined);
    if (inPackage) sent.set(inPackage, bytes);
    reply.writeHead(bytes ? 200 : 404, { "content-type": TYPES[extname(url)] ?? "" }).end(bytes);
  }).listen(0, "127.0.0.1");
  await once(pages, "listening");
  t.after(() => pages.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${pages.address().port}`, sent };
}

async function begin(t, isAllowed = true) {
  let context;
  t.after(() => context?.close());
  const [home, { origin, sent }] = [site(t), await servePages(t)];
  const api = await home.serve(["--allow-origin", isAllowed ? `${origin}/` : "https://shop.example"]);
  const token = home.run("token create page --role issuer --pattern page.*").split("\n").at(-1);
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  context = await chromium.launchPersistentContext(join(home.folder, "profile"), {
    executablePath,
    args: QUIET,
  });
  async function tab() {
    const page = await context.newPage();
    await page.goto(`${origin}/page.html`);
    await page.evaluate(() => globalThis.kept);
    const draw = (name, count) =>
      page.evaluate((given) => globalThis.draw(...given), [api.url, token, name, count]);
    return { page, draw };
  }
  return { home, api, token, context, sent, tab };
}

test("two tabs draw with no network and across a reload, until the lease runs out and is renewed", async (t) => {
  const { home, context, tab } = await begin(t);
  const start = 2n ** 53n + 1n;
  home.run(`create page.orders --start ${start} --block-size 10`);
  const tabs = [await tab(), await tab()];
  const drawn = [[], []];
  const draw = async (place, count) => {
    const { ids, error } = await tabs[place].draw("page.orders", count);
    drawn[place].push(...ids.map(BigInt));
    return error;
  };
  assert.equal(await draw(0, 1), undefined);
  await eventually(
    "the lease is full",
    async () => (await tabs[0].page.evaluate(() => globalThis.leased())) >= 990,
  );

  await context.setOffline(true);
  const reserved = home.run("show page.orders --json");
  assert.deepEqual(await Promise.all([draw(0, 150), draw(1, 150)]), [undefined, undefined]);
  await tabs[0].page.reload();
  assert.deepEqual(await Promise.all([draw(0, 150), draw(1, 150)]), [undefined, undefined]);
  for (const error of await Promise.all([draw(0, 1_000), draw(1, 1_000)])) {
    assert.match(
      error,
      /^unavailable: no IDs of "page.orders" are left in the lease, and it cannot be renewed/,
    );
  }
  assert.equal(JSON.parse(home.run("show page.orders --json")).tidemark, JSON.parse(reserved).tidemark);
  assert.ok(drawn.flat().length > 900, `${drawn.flat().length} IDs`);

  const elsewhere = BigInt(home.run("next page.orders"));
  await context.setOffline(false);
  assert.deepEqual(await Promise.all([draw(0, 2_000), draw(1, 2_000)]), [undefined, undefined]);
  const all = [...drawn.flat(), elsewhere];
  assert.deepEqual([drawn[0][0], new Set(all).size], [start, all.length]);
  assert.ok(drawn.every((ids) => ids.every((id, place) => place === 0 || id > ids[place - 1])));
  assert.ok(
    (await tabs[0].page.evaluate(() => globalThis.durabilities)).every(
      (durability) => durability === "strict",
    ),
  );
});

test("a page keeps to its token's names, leases no time-ordered IDs, and downloads under 60 kB", async (t) => {
  const { home, sent, tab } = await begin(t);
  ["payroll", "page.events --kind time", "page.short --max 5"].forEach((sequence) =>
    home.run(`create ${sequence}`),
  );
  const { page, draw } = await tab();
  assert.match((await draw("payroll", 1)).error, /^denied/);
  assert.equal((await draw("page.events", 3)).ids.length, 3);
  assert.equal(await page.evaluate(() => globalThis.leased()), 0);
  const { ids, error } = await draw("page.short", 6);
  assert.deepEqual([ids.join(" "), error.split(":")[0]], ["1 2 3 4 5", "exhausted"]);
  const bytes = [...sent.values()].reduce((sum, file) => sum + gzipSync(file).length, 0);
  t.diagnostic(`${bytes} bytes, gzipped`);
  assert.ok(sent.has("seqmark.core.wasm") && bytes < 60_000, `${bytes} bytes`);
});

test("the manual's example runs", async (t) => {
  const { home, api, token, tab } = await begin(t);
  home.run("create page.orders");
  const blocks = (await readFile(join(process.env.SEQMARK_DOCS, "javascript.md"), "utf8")).split("```");
  const example = blocks.find((block) => block.startsWith("js\n") && block.includes("offline(")).slice(3);
  const { page } = await tab();
  const logged = page.waitForEvent("console", (message) => message.type() === "log");
  // Playwright cannot read a bigint that is logged.
  const log = "const console = { log: (value) => globalThis.console.log(`${typeof value} ${value}`) }";
  const content = `const token = "${token}"; ${log}; ${example.replace("https://ids.example", api.url)}`;
  await page.addScriptTag({ type: "module", content });
  assert.equal((await logged).text(), "bigint 1");
});

test("a page from another origin is kept out", async (t) => {
  const { home, tab } = await begin(t, false);
  home.run("create page.orders");
  assert.match((await (await tab()).draw("page.orders", 1)).error, /^unavailable/);
  assert.equal(home.run("next page.orders"), "1");
});
