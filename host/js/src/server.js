// Getting a call to one of several servers: time-outs, failing over, and the store's identity.

import { CODES, SeqmarkError } from "./error.js";
import { speakingJson } from "./json.js";

/** @import * as api from "./seqmark.js" */

const STORE_HEADER = "seqmark-store";
/** The pause before the second round of attempts. It doubles each round, up to the most. */
const PAUSE_FIRST_MS = 100;
const PAUSE_MAX_MS = 1_000;
const [TIMEOUT_MS, ROUNDS] = [10_000, 4];
const TIMEOUT_MS_MAX = 86_400_000;
/** It goes through a whole store. */
const RECOVER_TIMEOUT_MS = 600_000;
/** Node's causes that show a request never to have left. A browser tells none. */
const NOT_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
/** These can be sent again when a reply is lost. A change could undo someone else's if it were made twice. */
const REPEATABLE = ["reserve", "number", "describe", "list", "ledger"];

/** The method and path. @param {string} action @param {string} name */
function route(action, name) {
  const sequence = `/v1/sequences/${encodeURIComponent(name)}`;
  /** @type {Record<string, string[]>} */
  const special = {
    create: ["POST", "/v1/sequences"],
    list: ["GET", `/v1/sequences?limit=1000${name && `&after=${encodeURIComponent(name)}`}`],
    describe: ["GET", sequence],
    alter: ["PATCH", sequence],
    delete: ["DELETE", sequence],
    recover: ["POST", "/v1/recover"],
  };
  return special[action] ?? [action.startsWith("ledger") ? "GET" : "POST", `${sequence}/${action}`];
}

/** @param {string} text */
function serverUrl(text) {
  const url = text.trim().replace(/\/+$/, "");
  if (url.includes("@"))
    throw new SeqmarkError("invalid", "a server's URL takes no user name or password; give a token");
  if (!/^https?:\/\/[^\s?#]+$/i.test(url)) {
    throw new SeqmarkError("invalid", `"${url}" is not a server's URL, such as http://127.0.0.1:8282`);
  }
  return url;
}

/** @param {string} text @returns {{ code?: any, detail?: string }} */
function problemIn(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** The longest that a draw can take. @param {number} servers @param {api.ServerOptions} options */
export function patienceMs(servers, { timeout = TIMEOUT_MS, rounds = ROUNDS }) {
  return (rounds > 1 ? rounds : 1) * (servers * timeout + PAUSE_MAX_MS);
}

/** @type {typeof api.server} */
export function server(given, token, { timeout = TIMEOUT_MS, rounds = ROUNDS } = {}) {
  const urls = String(given).split(",").map(serverUrl);
  if (typeof token !== "string" || !/^[ -~]+$/.test(token.trim())) {
    throw new SeqmarkError("invalid", "the token is missing, or holds a character that no token has");
  }
  if (!(timeout > 0 && timeout <= TIMEOUT_MS_MAX)) {
    throw new SeqmarkError("invalid", `a timeout is milliseconds, up to a day, and not ${timeout}`);
  }
  /** @type {Set<AbortController>} */
  const underWay = new Set();
  let [current, isClosed] = [0, false];

  /** @param {string} url @param {string} action @param {string} name @param {string} body */
  async function send(url, action, name, body) {
    const [method, path] = route(action, name);
    const headers = new Headers({
      authorization: `Bearer ${token.trim()}`,
      "content-type": "application/json",
    });
    // A server with another store refuses before it acts.
    if (store.identity) headers.set(STORE_HEADER, store.identity);
    const control = new AbortController();
    const timer = setTimeout(
      () => control.abort(new Error("it timed out")),
      action === "recover" ? RECOVER_TIMEOUT_MS : timeout,
    );
    underWay.add(control);
    try {
      const reply = await fetch(url + path, {
        method,
        headers,
        body: body || null,
        redirect: "manual",
        signal: control.signal,
      });
      return { status: reply.status, identity: reply.headers.get(STORE_HEADER), text: await reply.text() };
    } finally {
      clearTimeout(timer);
      underWay.delete(control);
    }
  }

  /** An error that is returned lets another server be tried, and one that is thrown ends the call.
   * @param {string} url @param {string} action @param {string} name @param {string} body */
  async function attempt(url, action, name, body) {
    const doubt = (/** @type {string} */ cause) => {
      if (REPEATABLE.includes(action.split("?")[0])) return new SeqmarkError("unavailable", cause);
      throw new SeqmarkError(
        "unavailable",
        `${cause}; the change may have been made, so look before you try again`,
      );
    };
    const reply = await send(url, action, name, body).catch((error) => {
      const why = error.cause?.code ?? error.cause?.message ?? error.message;
      return NOT_SENT.includes(why)
        ? new SeqmarkError("unavailable", `cannot reach ${url}: ${why}`)
        : doubt(`no reply from ${url}: ${why}`);
    });
    if (reply instanceof SeqmarkError) return reply;
    const { status, identity, text } = reply;
    const { code, detail } = status < 300 ? {} : problemIn(text);
    if (!identity) {
      // A server that is waiting for its store has done nothing.
      if (status === 503 && detail) return new SeqmarkError("unavailable", `${url}: ${detail}`);
      const cause = `${url} answered ${status}, but not as a Seqmark server`;
      return status >= 500 ? doubt(cause) : new SeqmarkError("other", cause);
    }
    if ((store.identity ??= identity) !== identity) {
      const cause = `${url} has another store (${identity}, not ${store.identity}), whose IDs could repeat these`;
      return new SeqmarkError("other", `${cause}; check the URLs`);
    }
    if (status < 300) return text;
    if (code === "unavailable") return doubt(`${url}: ${detail}`);
    throw new SeqmarkError(
      CODES.includes(code) ? code : "other",
      detail ?? `${url} answered ${status} with no reason`,
    );
  }

  /** @param {string} action @param {string} name @param {string} body */
  async function call(action, name, body) {
    for (let round = 1; ; round++) {
      const first = current;
      const errors = [];
      for (let turn = 0; turn < urls.length; turn++) {
        if (isClosed) throw new SeqmarkError("invalid", "this allocator has been closed");
        const place = (first + turn) % urls.length;
        const reply = await attempt(urls[place], action, name, body);
        if (typeof reply === "string") {
          current = place;
          return reply;
        }
        errors.push(reply);
      }
      const mayPass = errors.some((error) => error.code === "unavailable");
      if (!mayPass || !(round < rounds)) {
        throw new SeqmarkError(
          mayPass ? "unavailable" : "other",
          errors.map((error) => error.message).join("; "),
        );
      }
      await new Promise((resume) =>
        setTimeout(resume, Math.min(PAUSE_FIRST_MS * 2 ** (round - 1), PAUSE_MAX_MS)),
      );
    }
  }

  /** @type {api.ServerStore} */
  const store = {
    ...speakingJson(call),
    urls,
    close() {
      isClosed = true;
      underWay.forEach((control) => control.abort());
    },
  };
  return store;
}
