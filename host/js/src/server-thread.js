// The thread that calls a server for server-sync.js.

import { workerData } from "node:worker_threads";

import { server } from "./server.js";

/** @type {{ settings: Parameters<typeof server>, port: import("node:worker_threads").MessagePort, isAnswered: Int32Array }} */
const { settings, port, isAnswered } = workerData;
const store = server(...settings);

port.on("message", async ({ call: [action, name, body], identity }) => {
  store.identity ??= identity;
  const outcome = await store.call(action, name, body).then(
    (reply) => ({ reply }),
    ({ code = "other", message }) => ({ code, message }),
  );
  port.postMessage({ ...outcome, identity: store.identity });
  Atomics.store(isAnswered, 0, 1);
  Atomics.notify(isAnswered, 0);
});
