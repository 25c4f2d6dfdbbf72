// Inserts rows with Drizzle, while other callers await IDs of the same sequence. It prints how many are different.
import Database from "better-sqlite3";
import { drizzle } from "drizzle-orm/better-sqlite3";
import { numeric, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { open } from "seqmark";

const ids = await open();
const orders = sqliteTable("orders", {
  id: numeric({ mode: "bigint" })
    .primaryKey()
    .$defaultFn(() => ids.nextSync("orders")),
  item: text(),
});
const db = drizzle(
  new Database(":memory:")
    .defaultSafeIntegers()
    .exec("CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT)"),
);
const awaited = [];
for (let round = 0; round < 10; round++) {
  awaited.push(...Array.from({ length: 30 }, () => ids.next("orders")));
  await new Promise(setImmediate);
  db.insert(orders)
    .values(Array(100).fill({ item: "tea" }))
    .run();
}
console.log(
  new Set([
    ...db
      .select()
      .from(orders)
      .all()
      .map((order) => order.id),
    ...(await Promise.all(awaited)),
  ]).size,
);
