// Prints one ID: node once.js FILE NAME
import { open, sqlite } from "seqmark";

const [store, name] = process.argv.slice(2);
console.log(String(await (await open(sqlite(store))).next(name)));
