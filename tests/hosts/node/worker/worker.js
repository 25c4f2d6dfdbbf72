import { DurableObject } from "cloudflare:workers";
import { durableObject, open } from "seqmark";

export class Numbers extends DurableObject {
  ids = open(durableObject(this.ctx.storage));

  async next(name) {
    const ids = await this.ids;
    await ids.createIfMissing(name, { start: 9007199254740993n });
    return ids.next(name);
  }
}

export default {
  async fetch(request, env) {
    const numbers = env.NUMBERS.get(env.NUMBERS.idFromName("all"));
    return new Response(String(await numbers.next(new URL(request.url).pathname.slice(1))));
  },
};
