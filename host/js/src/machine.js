// What this machine says: where the account's store is, what a file is, and when a snapshot resumes.

import fs from "node:fs";
import { homedir, hostname, tmpdir, userInfo } from "node:os";
import { dirname, isAbsolute, join, sep } from "node:path";

import { SeqmarkError } from "./error.js";

/** From Linux's vmclock-abi.h, in bytes. */
const [DISRUPTION_MARKER, FLAGS, GENERATION] = [16, 24, 104];
const HAS_GENERATION = 1 << 8;

function dataFolder() {
  const { SEQMARK_HOME, LOCALAPPDATA = "", XDG_DATA_HOME = "" } = process.env;
  if (SEQMARK_HOME) return SEQMARK_HOME;
  if (process.platform === "win32") return join(LOCALAPPDATA, "seqmark");
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support/seqmark");
  return join(isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : join(homedir(), ".local/share"), "seqmark");
}

/** The `seqmark` command's. */
export function defaultStore() {
  if (isAbsolute(dataFolder())) return join(dataFolder(), "seqmark.db");
  throw new SeqmarkError("invalid", "there is no data folder; set SEQMARK_HOME to an absolute path");
}

/** The `seqmark` command's. */
export function witnessFolder() {
  const { SEQMARK_WITNESS, LOCALAPPDATA = "", XDG_STATE_HOME = "" } = process.env;
  if (SEQMARK_WITNESS) return SEQMARK_WITNESS;
  if (process.platform === "win32") return join(LOCALAPPDATA, "seqmark-witness");
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support/seqmark-witness");
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local/state"), "seqmark");
}

function account() {
  try {
    return userInfo().username;
  } catch {
    return "";
  }
}

/** For the WIT's action `witness`. @param {string} path @param {string | undefined} witness */
export function whereabouts(path, witness) {
  return {
    place: path,
    is_temporary: fs.existsSync(tmpdir()) && path.startsWith(fs.realpathSync(tmpdir()) + sep),
    boot: readOrNothing("/proc/sys/kernel/random/boot_id"),
    machine: `${account()}@${hostname()}`,
    file: witness ? fileFacts(witness, witness) : {},
  };
}

/** @param {string} file */
export function readOrNothing(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** Where Linux does not give birth times, Node passes off the time of the last change. /proc has none. */
function knowsBirthTimes() {
  return process.platform !== "linux" || fs.statSync("/proc", { throwIfNoEntry: false })?.birthtimeMs === 0;
}

/** For the WIT's action `file`, of a file that is at `path` or is a draft that will be.
 * @param {string} file @param {string} path */
export function fileFacts(file, path) {
  const { ino, nlink, birthtimeNs } = fs.statSync(file, { bigint: true });
  const facts = { path, born: birthtimeNs > 0n && knowsBirthTimes() ? String(birthtimeNs) : "" };
  if (process.platform === "win32") return facts;
  const folder = fs.statSync(dirname(path), { bigint: true });
  return { ...facts, inode: String(ino), folder_inode: String(folder.ino), links: Number(nlink) };
}

/** Reads the words of a device. @param {string} device @returns {((offset: number) => number) | undefined} */
function words(device) {
  let descriptor = 0;
  try {
    descriptor = fs.openSync(device, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  } catch {
    return undefined;
  }
  const word = Buffer.alloc(4);
  return (offset) => {
    try {
      fs.readSync(descriptor, word, 0, word.length, offset);
    } catch (error) {
      // sysgenid has nothing to say until its number has changed.
      if (/** @type {any} */ (error).code !== "EAGAIN") throw error;
    }
    return word.readUInt32LE();
  };
}

/** Reads a number that changes when this machine is resumed from a snapshot, if there is one. */
export function watchLife() {
  const clock = words("/dev/vmclock0");
  if (clock && clock(FLAGS) & HAS_GENERATION) return () => clock(GENERATION);
  const generations = words("/dev/sysgenid");
  if (generations) return () => generations(0);
  return clock && (() => clock(DISRUPTION_MARKER));
}
