// The package in the tools that load modules in their own way.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import * as esbuild from "esbuild";
import * as vite from "vite";

const packages = join(import.meta.dirname, "node_modules");
const names = "{ forgetfulForTests, open, sqlite }";
const draws = `async function draw() {
  const drawn = [];
  for (const store of [forgetfulForTests(), sqlite(FILE, { create: true })]) {
    const ids = await open(store);
    await ids.createIfMissing("a", { start: 7 });
    drawn.push(await ids.next("a"), await ids.next("b").catch((error) => error.code));
  }
  return drawn.join();
}`;
const DRAWN = "7,not-found,7,not-found";

/** A folder that has those packages, and one source file. */
function project(has, file, source) {
  const folder = fs.mkdtempSync(join(process.cwd(), "project-"));
  fs.mkdirSync(join(folder, "node_modules"));
  for (const name of has) fs.symlinkSync(join(packages, name), join(folder, "node_modules", name));
  fs.writeFileSync(join(folder, "package.json"), "{}");
  fs.writeFileSync(join(folder, file), source.replace("FILE", JSON.stringify(join(folder, "ids.db"))));
  return folder;
}

for (const [format, outfile, first] of [
  ["esm", "out.mjs", `import ${names} from "seqmark";`],
  ["cjs", "out.cjs", `import ${names} from "seqmark";`],
  ["cjs", "out.cjs", `const ${names} = require("seqmark");`],
]) {
  test(`esbuild makes ${format} of ${first}`, async () => {
    const folder = project(
      ["seqmark", "better-sqlite3"],
      "main.js",
      `${first}\n${draws}\ndraw().then(console.log);`,
    );
    const options = { bundle: true, platform: "node", format, outfile, external: ["better-sqlite3"] };
    await esbuild.build({ absWorkingDir: folder, entryPoints: ["main.js"], ...options });
    fs.rmSync(join(folder, "node_modules/seqmark"));
    assert.equal(execFileSync("node", [join(folder, outfile)], { encoding: "utf8" }).trim(), DRAWN);
  });
}

for (const noExternal of [[], ["seqmark"]]) {
  const setUp = () => ({
    root: project(
      ["seqmark", "better-sqlite3"],
      "main.js",
      `import ${names} from "seqmark";\nexport ${draws}`,
    ),
    ssr: { noExternal, external: ["better-sqlite3"] },
    logLevel: "error",
  });

  test(`Vite renders on its server, bundling [${noExternal}]`, async () => {
    const server = await vite.createServer({
      ...setUp(),
      server: { middlewareMode: true, ws: false, watch: null },
    });
    try {
      assert.equal(await (await server.ssrLoadModule("/main.js")).draw(), DRAWN);
    } finally {
      await server.close();
    }
  });

  test(`Vite builds for a server, bundling [${noExternal}]`, async () => {
    const config = setUp();
    await vite.build({ ...config, build: { ssr: "main.js" } });
    const built = await import(pathToFileURL(join(config.root, "dist/main.mjs")));
    assert.equal(await built.draw(), DRAWN);
  });
}

test("Jest runs it with no configuration", () => {
  const source = `const ${names} = require("seqmark");\n${draws}\ntest("it", async () => expect(await draw()).toBe("${DRAWN}"), 120_000);`;
  const cwd = project(["seqmark", "better-sqlite3"], "ids.test.js", source);
  const report = execFileSync(join(packages, ".bin/jest"), ["--json"], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  });
  assert.equal(JSON.parse(report).numPassedTests, 1);
});
