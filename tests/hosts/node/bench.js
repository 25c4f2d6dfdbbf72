// One round of the benchmarks, as numbers on a line: node bench.js rates FILE | frozen URL PID
import { randomUUID } from "node:crypto";
import { monitorEventLoopDelay } from "node:perf_hooks";

import { open, server, sqlite } from "seqmark";

const [what, store, pid] = process.argv.slice(2);
const kept = new Array(1_024);

/** Millions a second. */
async function rate(count, draw) {
  const began = performance.now();
  await draw(count);
  return count / (performance.now() - began) / 1_000;
}

async function drawing(ids, count) {
  const handle = await ids.handle("orders");
  for (let place = 0; place < count; place++) kept[place % 1_024] = handle.tryNext() ?? (await handle.next());
}

if (what === "rates") {
  const ids = await open(sqlite(store));
  const uuids = (count) => {
    for (let place = 0; place < count; place++) kept[place % 1_024] = randomUUID();
  };
  console.log(await rate(50_000_000, (count) => drawing(ids, count)), await rate(10_000_000, uuids));
} else {
  const [ids, delays] = [
    await open(server(store, process.env.SEQMARK_TOKEN)),
    monitorEventLoopDelay({ resolution: 1 }),
  ];
  await ids.next("orders");
  delays.enable();
  process.kill(Number(pid), "SIGSTOP");
  setTimeout(() => process.kill(Number(pid), "SIGCONT"), 2_000);
  await drawing(ids, 10_000);
  console.log(delays.max / 1e6);
}
