/** Why a call failed. These are the cases of the WIT's `error`. */
export type Code =
  | "not-found"
  | "already-exists"
  | "exhausted"
  | "would-reissue"
  | "invalid"
  | "denied"
  | "unavailable"
  | "store-rewound"
  | "other";

/** Every failure. The code is for programs, and the message for people. */
export class SeqmarkError extends Error {
  constructor(code: Code, message: string, options?: ErrorOptions);
  readonly code: Code;
}

/** A number must be a safe integer, since a larger one may have been rounded already. */
export type Integer = bigint | number;

/** `count` IDs: `first`, `first + step`, and so on. */
export interface Block {
  first: bigint;
  step: bigint;
  count: number;
}

/** What is left out takes its default, or stays as it is. */
export interface Settings {
  kind?: "plain" | "time" | "scattered";
  /** For `time`: with 53, each ID is a safe integer. */
  bits?: 63 | 53;
  /** For `time`: when its timestamp is 0, in milliseconds since 1970. */
  epoch?: Integer;
  datacenter?: Integer;
  worker?: Integer;
  start?: Integer;
  step?: Integer;
  min?: Integer;
  max?: Integer;
  /** Go round again at the end, and so repeat IDs. */
  cycle?: boolean;
  blockSize?: Integer | "auto";
  warnAt?: Integer | null;
  description?: string;
  paused?: boolean;
  /** Such as `INV-{year}-{n:6}`. */
  format?: string;
  reset?: "never" | "yearly" | "monthly" | "daily";
  timeZone?: string;
  /** The month and day on which a fiscal year starts, such as `04-01`. */
  yearStarts?: string;
  ledger?: boolean;
  /** A ledger refuses dates up to the end of this year, month or day, such as `2030-12`. `none` opens them. */
  closedThrough?: string;
  /** The columns that get its IDs. */
  feeds?: { url: string; column: string }[];
  /** Needed to switch `cycle` off after a wrap. */
  allowReuse?: boolean;
}

/** A sequence as its store has it. */
export interface Sequence extends Pick<
  Settings,
  "paused" | "format" | "reset" | "timeZone" | "yearStarts" | "ledger" | "closedThrough" | "feeds"
> {
  name: string;
  kind: string;
  start: bigint;
  step: bigint;
  min: bigint;
  max: bigint;
  cycle: boolean;
  blockSize: number | "auto";
  warnAt: bigint | null;
  description: string;
  /** The last ID reserved. */
  tidemark: bigint | null;
  /** The first ID of the next block. Null if the sequence is exhausted. */
  next: bigint | null;
  /** How many IDs can still be reserved. */
  left: bigint;
  /** If the store was rewound, the furthest ID known to be reserved. */
  rewound: bigint | null;
  warning: string | null;
  /** Sentences that the operator should read. */
  notes?: string[];
}

/** One number of a ledger, or a run of them that have no entries. */
export interface LedgerLine {
  fate: "issued" | "voided" | "skipped" | "earlier" | "in-doubt" | "missing";
  number: string;
  /** The last of a run. */
  last: string | null;
  count: bigint;
  key: string | null;
  /** In RFC 3339. */
  at: string | null;
  actor: string | null;
  reason: string | null;
  voidedAt: string | null;
  voidedBy: string | null;
  /** The document's date, such as `2030-12-31`. */
  date: string | null;
}

/** What a ledger has for a key. */
export interface Entry {
  number: string;
  /** The date that the key was first given with, or else the day on which it was issued. */
  date: string;
  /** A sentence that says so, if that is not the date that you have just given. */
  note: string | null;
}

/** Dates are a year, a month or a day: `2030`, `2030-12` or `2030-12-31`. */
export interface LedgerFilter {
  period?: string;
  from?: string;
  to?: string;
  key?: string;
  number?: string;
}

/** How many numbers have each fate. */
export type Totals = Record<LedgerLine["fate"], bigint>;

/** An ID, or a number in the sequence's format. `as` is needed if it could be either. A ledger lists the reason. */
export type Advance = ({ to: Integer | string } | { past: Integer | string }) & {
  as?: "id" | "number";
  reason?: string;
};

/** One sequence's IDs, counted out in JavaScript. They move one way. */
export interface Handle extends AsyncIterable<bigint> {
  /** The next ID if it is in memory. If not, a block is sent for. It never waits. */
  tryNext(): bigint | undefined;
  next(): Promise<bigint>;
}

/** An allocator. A change that is made through it drops the IDs that it holds of that sequence. */
export interface Ids {
  next(name: string): Promise<bigint>;
  /** The same with no `await`, in Node. If no ID is in memory, the event loop waits for the store. */
  nextSync(name: string): bigint;
  /** The next ID in its sequence's format. A ledger needs a key, and always gives one key the same number. */
  nextNumber(name: string, options?: { key?: string; date?: string }): Promise<string>;
  /** The same for a ledger, with its date. A date is text, since a `Date` has no day of its own. */
  issue(name: string, document: { key: string; date?: string }): Promise<Entry>;
  /** Exactly `count` evenly spaced IDs. */
  nextBlock(name: string, count: Integer): Promise<Block>;
  /** It draws nothing until it is used. */
  handle(name: string): Promise<Handle>;

  create(name: string, settings?: Settings): Promise<Sequence>;
  /** If the sequence is there, its definition stays as it is. */
  createIfMissing(name: string, settings?: Settings): Promise<Sequence>;
  describe(name: string): Promise<Sequence>;
  list(): Promise<Sequence[]>;
  alter(name: string, settings: Settings): Promise<Sequence>;
  advance(name: string, target: Advance): Promise<Sequence>;
  /** The only way back. It repeats IDs. */
  restart(name: string, how: { at?: Integer; allowReuse: true }): Promise<Sequence>;
  delete(name: string): Promise<Sequence>;
  undelete(name: string): Promise<Sequence>;
  /** Voids a number of a ledger. It is never issued again. */
  void(name: string, number: string, reason: string): Promise<LedgerLine>;
  /** A ledger, which accounts for every number from the first to the last. */
  ledger(name: string, filter?: LedgerFilter): AsyncIterable<LedgerLine>;
  ledgerTotals(name: string, filter?: LedgerFilter): Promise<Totals>;
  /** After the store has gone back. It needs a margin only if a witness is missing. Read the notes. */
  recover(margin?: Integer, options?: RecoverOptions): Promise<Recovered>;

  /** Gives up every ID in memory, those of handles too. Call it first on resuming a snapshot. */
  dropAll(): void;
  /** Ends the calls that are waiting, and refuses later ones. */
  close(): Promise<void>;
}

export interface Position {
  generation: bigint;
  tidemark: bigint;
}

/** What a block is wanted for. A store that has no formats and does not scatter can ignore it. */
export type Purpose = "block" | "ids" | "numbers";

/** The WIT's `store.request`, and its purpose. */
export interface Request {
  key: string;
  name: string;
  need: bigint;
  want?: bigint;
  seen?: Position;
  purpose?: Purpose;
}

/** The WIT's `store.reservation`. */
export interface Reservation {
  block: { first: bigint; step: bigint; count: bigint };
  generation: bigint;
  auto: boolean;
  layout?: string;
}

/** Somewhere to reserve blocks from. Whatever it throws that is no `SeqmarkError` becomes `unavailable`. */
export interface Store {
  /** The block must be durable before this resolves. */
  reserve(request: Request): Reservation | Promise<Reservation>;
  /** The same, for `nextSync`. */
  reserveSync?(request: Request): Reservation;
  /** In Node, `open` waits for this, so that `reserveSync` need not. */
  load?(): Promise<void>;
  /** The WIT's `api.call`. Without it, sequences cannot be managed. */
  call?(action: string, name: string, body: string): Promise<string>;
  /** Forgets any IDs that it keeps for this key. */
  drop?(key: string): Promise<void>;
  close?(): void | Promise<void>;
}

export interface ServerStore extends Store {
  call(action: string, name: string, body: string): Promise<string>;
  readonly urls: readonly string[];
  /** The store of the first server that answered. A server with another one is refused. */
  identity?: string;
}

export interface OpenOptions {
  /** Whether a busy sequence has its next block fetched before it is needed. Default: true. */
  fetchAhead?: boolean;
}

/** In Node, with no arguments, it opens the `seqmark` command's store: `SEQMARK_STORE`, or else `sqlite()`. */
export function open(...given: [] | [store: Store, options?: OpenOptions]): Promise<Ids>;

export interface ServerOptions {
  /** How long to wait for one reply, in milliseconds. Default: 10,000. */
  timeout?: number;
  /** How many times a call goes round the servers before it gives up. Default: 4. */
  rounds?: number;
}

/** One or more servers that share a store. */
export function server(urls: string | string[], token: string, options?: ServerOptions): ServerStore;

export interface SqliteOptions {
  /** Make the file if it is missing. Every sequence in a new one starts from the beginning. Default: false. */
  create?: boolean;
  /** Make it although this machine has drawn from a store there, whose IDs will be issued again. Default: false. */
  allowReuse?: boolean;
}

/** Node only, with better-sqlite3: a file that the command can share. With no arguments it is the one in this
 * account's data folder, which the first `create` makes. */
export function sqlite(...given: [] | [path: string, options?: SqliteOptions]): Store;

/** Node only, with better-sqlite3: an empty store in memory. Each one gives the same IDs, so it is only for tests. */
export function forgetfulForTests(): Store;

/** What is used of a Durable Object's `ctx.storage`. */
export interface SqlStorage {
  sql: { exec(query: string, ...bindings: string[]): { columnNames: string[]; raw(): Iterable<unknown[]> } };
  transactionSync<T>(work: () => T): T;
  sync(): Promise<void>;
}

/** Cloudflare Workers only: the storage of a Durable Object that has SQLite. */
export function durableObject(storage: SqlStorage): Store;

/** Browsers only: keeps about `lease` IDs of each sequence in IndexedDB. Default: 10,000. */
export function offline(store: ServerStore, options?: { lease?: number }): Store;

export interface RecoverOptions {
  /** Margins by name or pattern, which come before any other. */
  marginFor?: Record<string, Integer>;
  /** A sequence that has been used takes the margin that its rate suggests. */
  suggested?: boolean;
  /** Change nothing, and list what would happen. */
  dryRun?: boolean;
  /** Go ahead although a margin leaves a sequence with no IDs. */
  allowExhaustion?: boolean;
  /** The store takes the place, for good, of the one that this machine knows at another path. */
  moved?: boolean;
}

export interface Recovered {
  moved: number;
  notes: string[];
  /** Only after a dry run: each sequence's margin, and its next ID or number before and after. */
  sequences?: { name: string; margin: string | null; before: string | null; after: string | null }[];
}
