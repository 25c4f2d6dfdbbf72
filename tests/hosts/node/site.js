// What the package's tests share: a private folder, and real processes in it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

export const TOKEN = "an-admin-token-for-the-tests";

export async function freePort() {
  const socket = createServer().listen(0, "127.0.0.1");
  await once(socket, "listening");
  const { port } = socket.address();
  await once(socket.close(), "close");
  return port;
}

/** Polls until there is a value. The limit is only there to end a test that has failed. */
export async function eventually(what, look) {
  for (
    const began = Date.now();
    Date.now() - began < 60_000;
    await new Promise((resume) => setTimeout(resume, 20))
  ) {
    const value = await look().catch(() => undefined);
    if (value) return value;
  }
  throw new Error(`gave up waiting until ${what}`);
}

export function site(test) {
  const folder = mkdtempSync(join(tmpdir(), "seqmark-"));
  const env = { ...process.env, SEQMARK_HOME: folder, SEQMARK_ADMIN_TOKEN: TOKEN };
  const children = [];
  test.after(async () => {
    await Promise.all(children.map((child) => child.stop()));
    rmSync(folder, { recursive: true });
  });

  function start(program, words) {
    const child = spawn(program, words, { cwd: folder, env, stdio: ["ignore", "ignore", "pipe"] });
    const [ended, log] = [once(child, "exit"), []];
    child.stderr.on("data", (text) => log.push(text));
    const stop = () => (child.kill("SIGKILL"), ended);
    children.push({ stop });
    // Stops it between writes, since SQLite's lock would otherwise hold the other servers up.
    async function freeze() {
      for (;;) {
        child.kill("SIGSTOP");
        await pause(20);
        if (!readFileSync("/proc/locks", "utf8").includes(` WRITE ${child.pid} `)) return;
        child.kill("SIGCONT");
        await pause(50);
      }
    }
    return { stop, freeze, signal: (signal) => child.kill(signal), log: () => log.join("") };
  }

  return {
    folder,
    store: join(folder, "seqmark.db"),
    start,
    run: (line) =>
      execFileSync(process.env.SEQMARK, line.split(" "), { env, encoding: "utf8", stdio: "pipe" }).trim(),
    async serve(options = [], given = undefined) {
      const port = given ?? (await freePort());
      const server = start(process.env.SEQMARK, ["serve", "--listen", `127.0.0.1:${port}`, ...options]);
      await eventually("the server listens", async () => server.log().includes("listening on"));
      return { ...server, port, url: `http://127.0.0.1:${port}` };
    },
  };
}
