// A program as a user would write it, for the type checker.
import { SeqmarkError, open, sqlite } from "seqmark";

const ids = await open(sqlite("ids.db"));
const orders = await ids.handle("orders");
export const id: bigint = orders.tryNext() ?? (await orders.next());
export const isOut = (error: unknown) => error instanceof SeqmarkError && error.code === "exhausted";
// @ts-expect-error A setting that is misspelt.
await ids.create("orders", { blocksize: 1 });
