// A server for Node, which a draw can also wait for with no `await`: another thread then makes the call.

import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

import { SeqmarkError } from "./error.js";
import { serverThread } from "./inlined.js";
import { reservingSync } from "./json.js";
import { server as awaited, patienceMs } from "./server.js";

/** @import * as api from "./seqmark.js" */

const THREAD_START_MS = 30_000;

/** @param {Parameters<typeof api.server>} settings */
function start(settings) {
  const { port1: port, port2: theirs } = new MessageChannel();
  const isAnswered = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { settings, port: theirs, isAnswered };
  const worker = new Worker(serverThread, { eval: true, execArgv: [], workerData, transferList: [theirs] });
  worker.unref();
  return { worker, port, isAnswered };
}

/** @type {typeof api.server} */
export function server(given, token, options = {}) {
  const store = awaited(given, token, options);
  const { close, urls } = store;
  const { timeout, rounds } = options;
  /** @type {ReturnType<typeof start> | undefined} */
  let thread;
  const stop = () => {
    void thread?.worker.terminate();
    thread = undefined;
  };
  store.reserveSync = reservingSync((...call) => {
    const { port, isAnswered } = (thread ??= start([urls.join(), token, { timeout, rounds }]));
    Atomics.store(isAnswered, 0, 0);
    port.postMessage({ call, identity: store.identity });
    // A notice of the last answer can come late, so only the word counts.
    const deadline = performance.now() + THREAD_START_MS + patienceMs(urls.length, options);
    while (Atomics.load(isAnswered, 0) === 0 && performance.now() < deadline) {
      Atomics.wait(isAnswered, 0, 0, deadline - performance.now());
    }
    if (Atomics.load(isAnswered, 0) === 0) {
      // A late answer would be taken for that of the next call.
      stop();
      throw new SeqmarkError("unavailable", "the thread that calls the server did not answer");
    }
    const { reply, code, message, identity } = receiveMessageOnPort(port)?.message ?? {};
    store.identity ??= identity;
    if (code) throw new SeqmarkError(code, message);
    return reply;
  });
  store.close = () => {
    stop();
    return close?.();
  };
  return store;
}
