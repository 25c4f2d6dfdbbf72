// The example's Worker, and routes that make any call of the package.
import { open, server } from "seqmark";

import example, { Numbers as Example } from "./worker.js";

async function answer(ids, { method, given }) {
  const text = (value) =>
    JSON.stringify(value, (_, each) => (typeof each === "bigint" ? String(each) : each));
  return ids[method](...given).then(text, (error) => text({ error: error.code, message: error.message }));
}

export class Numbers extends Example {
  async call(body) {
    if (body.method === "sql") return JSON.stringify(this.ctx.storage.sql.exec(body.given[0]).toArray());
    return answer(await this.ids, body);
  }
}

export default {
  async fetch(request, env) {
    if (request.method === "GET") return example.fetch(request, env);
    const body = await request.json();
    if (body.url) return new Response(await answer(await open(server(body.url, body.token)), body));
    return new Response(await env.NUMBERS.get(env.NUMBERS.idFromName("all")).call(body));
  },
};
