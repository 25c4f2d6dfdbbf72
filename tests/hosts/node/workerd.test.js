import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import workerd from "workerd";

import { TOKEN, eventually, freePort, site } from "./site.js";

/** Bundles the Worker as wrangler would, and gives a way to start it. */
async function deploy(home) {
  await build({
    entryPoints: [fileURLToPath(new URL("worker/probe.js", import.meta.url))],
    outdir: home.folder,
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:workers"],
    loader: { ".wasm": "copy" },
  });
  const port = await freePort();
  const wasm = readdirSync(home.folder).filter((file) => file.endsWith(".wasm"));
  mkdirSync(join(home.folder, "objects"));
  writeFileSync(
    join(home.folder, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (
       sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
       services = [
         (name = "disk", disk = (path = "objects", writable = true)),
         (name = "internet", network = (allow = ["local"])),
         (name = "main", worker = (
           compatibilityDate = "2026-01-01",
           modules = [(name = "probe.js", esModule = embed "probe.js"), ${wasm.map((file) => `(name = "${file}", wasm = embed "${file}")`)}],
           durableObjectNamespaces = [(className = "Numbers", uniqueKey = "numbers", enableSql = true)],
           durableObjectStorage = (localDisk = "disk"),
           bindings = [(name = "NUMBERS", durableObjectNamespace = "Numbers")],
         )),
       ],
     );`,
  );
  const url = `http://127.0.0.1:${port}`;
  const post = async (body) => (await fetch(url, { method: "POST", body: JSON.stringify(body) })).json();
  const call = (method, ...given) => post({ method, given });
  async function start() {
    const running = home.start(workerd.default, ["serve", "config.capnp"]);
    await eventually("workerd answers", () => call("list")).catch(() => assert.fail(running.log()));
    return running;
  }
  return { url, post, call, start };
}

test("a Durable Object repeats nothing across kills", async (t) => {
  const { url, call, start } = await deploy(site(t));
  const drawn = { auto: [], one: [] };
  for (let life = 0; life < 5; life++) {
    const running = await start();
    await call("createIfMissing", "one", { start: "9007199254740993", blockSize: 1 });
    const drawers = ["auto", "auto", "one", "one"].map(async (name) => {
      for (;;) drawn[name].push(BigInt(await (await fetch(`${url}/${name}`)).text()));
    });
    const ended = Promise.allSettled(drawers);
    await eventually("it draws", async () =>
      Object.values(drawn).every((ids) => ids.length > 100 * (life + 1)),
    );
    await running.stop();
    await ended;
  }
  for (const ids of Object.values(drawn)) {
    assert.deepEqual(
      [new Set(ids).size, ids.reduce((a, b) => (a < b ? a : b))],
      [ids.length, 9007199254740993n],
    );
  }
});

test("a Durable Object has the store's rules, and undoes a change that fails halfway", async (t) => {
  const { call, start } = await deploy(site(t));
  await start();
  await call("create", "a", { start: "9223372036854775807" });
  assert.deepEqual(
    [await call("next", "a"), (await call("next", "a")).error],
    ["9223372036854775807", "exhausted"],
  );
  await call("create", "events", { kind: "time" });
  assert.ok(BigInt(await call("next", "events")) < BigInt(await call("next", "events")));
  await call(
    "sql",
    "CREATE TRIGGER no BEFORE INSERT ON seqmark_audit BEGIN SELECT RAISE(ABORT, 'full'); END",
  );
  assert.equal((await call("create", "b")).error, "unavailable");
  await call("sql", "DROP TRIGGER no");
  assert.deepEqual(
    (await call("list")).map(({ name }) => name),
    ["a", "events"],
  );
  assert.equal((await call("create", "b")).next, "1");
});

test("a Worker draws from a server", async (t) => {
  const home = site(t);
  const [{ post, start }, { url }] = [await deploy(home), await home.serve()];
  await start();
  home.run("create a --start 9007199254740993");
  const draw = () => post({ url, token: TOKEN, method: "next", given: ["a"] });
  assert.deepEqual([await draw(), await draw()], ["9007199254740993", "9007199254740994"]);
});
