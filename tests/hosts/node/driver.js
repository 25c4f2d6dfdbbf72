// Takes the steps of conformance.txt: node driver.js STORE
import { createInterface } from "node:readline";

import { SeqmarkError, forgetfulForTests, open } from "seqmark";

process.env.SEQMARK_STORE = process.argv[2];
const ids = await (process.argv[2] === "forgetful" ? open(forgetfulForTests()) : open());

const setting = (text) => (/^-?\d+$/.test(text) ? BigInt(text) : text === "true" || text);
const settings = (words) =>
  Object.fromEntries(words.map((word) => word.split("=")).map(([name, text]) => [name, setting(text)]));
const described = ({ name, start, step, next }) => `${name} ${start} ${step} ${next ?? "none"}`;

const steps = {
  create: (name, ...words) => ids.create(name, settings(words)).then(described),
  ensure: (name, ...words) => ids.createIfMissing(name, settings(words)).then(described),
  alter: (name, ...words) => ids.alter(name, settings(words)).then(described),
  describe: (name) => ids.describe(name).then(described),
  advance: (name, to) => ids.advance(name, { to }).then(described),
  next: async (name) => (process.env.WITHOUT_AWAIT ? ids.nextSync(name) : ids.next(name)),
  block: (name, count) =>
    ids.nextBlock(name, BigInt(count)).then((block) => `${block.first} ${block.step} ${block.count}`),
  number: (name) => ids.nextNumber(name),
  issue: (name, key, date) => ids.issue(name, { key, date }).then((entry) => `${entry.number} ${entry.date}`),
  void: (name, number, reason) => ids.void(name, number, reason).then((line) => line.fate),
  async ledger(name) {
    const lines = [];
    for await (const { number, fate, key } of ids.ledger(name)) lines.push(`${number}:${fate}:${key}`);
    return lines.join(" ");
  },
  async totals(name, from, to) {
    const { issued, voided } = await ids.ledgerTotals(name, { from, to });
    return `${issued} issued, ${voided} voided`;
  },
  crowd: async (name, each) =>
    new Set(await Promise.all(Array.from({ length: 4 * each }, () => ids.next(name)))).size,
  drop: async () => ids.dropAll() ?? "dropped",
};

for await (const line of createInterface({ input: process.stdin })) {
  const [verb, ...words] = line.split(/ +/);
  const answer = await steps[verb](...words).catch((error) => {
    if (!(error instanceof SeqmarkError)) throw error;
    console.error(error.message);
    return `error ${error.code}`;
  });
  console.log(String(answer));
}
await ids.close();
