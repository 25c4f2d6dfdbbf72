// Inserts, and prints the keys that it got and then the table's: node mysql2.js PORT USER TOKEN
import { createConnection } from "mysql2/promise";

const [port, user, password] = process.argv.slice(2);
const connection = await createConnection({ host: "127.0.0.1", port: Number(port), user, password });
await connection.query("DELETE FROM t");
await connection.beginTransaction();
const [two] = await connection.query("INSERT INTO t (nm) VALUES ?", [[["a"], ["b"]]]);
const [one] = await connection.execute("INSERT INTO t (id, nm, n) VALUES (?, ?, ?)", [null, "c", 1]);
await connection.commit();
console.log(two.insertId, one.insertId);
const [rows] = await connection.execute("SELECT id FROM t ORDER BY id");
console.log(rows.map((row) => row.id).join(" "));
await connection.end();
