// Prints IDs until it is killed: node draw.js STORE NAME
import { writeSync } from "node:fs";

import { open, server, sqlite } from "seqmark";

const [store, name] = process.argv.slice(2);
const ids = await open(store.includes("://") ? server(store, process.env.SEQMARK_TOKEN) : sqlite(store));
if (process.env.WITHOUT_AWAIT) for (;;) writeSync(1, `${ids.nextSync(name)}\n`);
for await (const id of await ids.handle(name)) writeSync(1, `${id}\n`);
