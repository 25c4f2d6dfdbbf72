"""A SQLite file as the store.

The file is open only during a call. So a forked child inherits no connection, and a file that is
replaced is never mixed with its old log.
"""

import _thread
import contextlib
import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Literal

from ._error import Error
from ._machine import file_facts, read_or_nothing
from ._sql import LOCK_WAIT_SECONDS, SqlStore, translate

#: "SQMK", in the file's header.
_APPLICATION_ID = 0x5351_4D4B
#: Twice what the command and the server let the log grow to.
_LOG_BYTES_MAX = 8 << 20

#: Held while any store's file is open. A fork waits for it, since SQLite's locks do not survive one.
OPEN = threading.RLock()
#: Not empty while one is open. A child that inherits it so was forked with no wait.
_open_now: list[Path] = []
_NO_STORE_ADVICE = (
    "check the path. If there never was one, `seqmark init` or `open(..., create=True)` makes it"
)
FORKED_IN_A_CALL = (
    "this process was forked while another thread was inside Seqmark; use os.fork, or fork earlier"
)


@contextlib.contextmanager
def _alone(path: Path) -> Iterator[None]:
    with OPEN:
        if _open_now:
            raise Error("other", FORKED_IN_A_CALL)
        _open_now.append(path)
        try:
            yield
        finally:
            _open_now.clear()


@contextlib.contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode=rw"
    db = sqlite3.connect(uri, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    with contextlib.closing(db):
        # On macOS, only `fullfsync` reaches the disk.
        db.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA cell_size_check=ON")
        db.executescript(
            f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={_LOG_BYTES_MAX // 2}"
        )
        yield db


def _shorten_log(db: sqlite3.Connection, path: Path) -> None:
    """Up to 3.51.2, SQLite can lose commits if it copies its log while another program writes.

    So it is never left to do that by itself, and does it here with the writers locked out. The
    last connection to close has them locked out too.
    """
    with contextlib.suppress(sqlite3.Error, OSError):
        if os.path.getsize(f"{path}-wal") > _LOG_BYTES_MAX:
            with _connected(path) as lock:
                lock.execute("BEGIN IMMEDIATE")
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _is_there(path: Path) -> bool:
    """SQLite would take a missing or empty file for a new database, and throw its log away."""
    has_log = Path(f"{path}-wal").exists()
    if not path.exists():
        if not has_log:
            return False
        problem = f"is gone, but its log is there; put it back, or delete {path}-wal too"
    elif path.is_dir():
        problem = "is a folder, and a store is a file"
    elif path.stat().st_size == 0:
        problem = "is empty. If it was a store, restore a backup; if not, delete it first"
    else:
        return True
    raise Error("other", f"{path} {problem}")


class File:
    def __init__(
        self, path: str | os.PathLike[str], made: Literal["now", "at-create", "never"]
    ) -> None:
        # Absolute, so that a later `chdir` does not change its meaning.
        self._path = Path(path).absolute()
        self._store = SqlStore()
        self._may_make = made != "never"
        self._is_mount_checked = False
        self.call("check-path", os.fsencode(path).decode(errors="replace"), "")
        if made == "now":
            self.call("make", "", "")

    def disconnect(self) -> None:
        pass

    def call(self, action: str, name: str, body: str) -> str:
        if threading.current_thread() is not threading.main_thread():
            return self._call(action, name, body)
        # Signal handlers run on the main thread. If one raised as the module called an import, ctypes
        # would swallow that, and the module would take a write that never ran for one that had.
        # `threading.Thread` and `Future` can be left locked by such an exception, and these cannot.
        replies: SimpleQueue[str | Exception] = SimpleQueue()

        def work() -> None:
            try:
                replies.put(self._call(action, name, body))
            except Exception as error:  # noqa: BLE001
                replies.put(error)

        _thread.start_new_thread(work, ())
        if isinstance(reply := replies.get(), Exception):
            raise reply
        return reply

    def _call(self, action: str, name: str, body: str) -> str:
        try:
            with _alone(self._path):
                if action == "check-path":
                    with contextlib.closing(sqlite3.connect(":memory:")) as unused:
                        return self._store.call(unused, self._path, action, name, body)
                if action in ("create", "make") and self._may_make and not _is_there(self._path):
                    self._create()
                if not _is_there(self._path):
                    advice = "`create` makes one" if self._may_make else _NO_STORE_ADVICE
                    raise Error("not-found", f"there is no store at {self._path}; {advice}")
                # One that goes missing later is lost, and not new.
                self._may_make = False
                return "" if action == "make" else self._use(action, name, body)
        except (sqlite3.Error, OSError) as error:
            raise translate(self._path, error) from error

    def _use(self, action: str, name: str, body: str) -> str:
        # Links are followed, because the log and the note lie beside the real file.
        path = self._path.resolve()
        with _connected(path) as db:
            if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                cause = "is not a Seqmark store, but another program's database"
                raise Error("other", f"{path} {cause}")
            self._tell_of_file(db, path, path)
            reply = self._store.call(db, path, action, name, body)
            _shorten_log(db, path)
            return reply

    def _tell_of_file(self, db: sqlite3.Connection, file: Path, path: Path) -> None:
        facts = file_facts(file, path)
        if not self._is_mount_checked:
            facts["mounts"] = read_or_nothing("/proc/self/mountinfo")
        if former := self._store.call(db, file, "former-path", "", ""):
            facts["former_note"] = read_or_nothing(f"{former}-note")
        self._store.call(db, file, "file", "", json.dumps(facts))
        self._is_mount_checked = file == path

    def _create(self) -> None:
        """It is filled under another name, so that nobody sees half a store."""
        folder = self._path.parent
        if (folder / "seqmark-store").is_dir():
            cause = (
                "has a store of seqmark-file.wasm, and a second would start every sequence again"
            )
            raise Error("other", f"{folder} {cause}")
        new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".seqmark-", dir=folder) as drafts:
            draft = Path(drafts, "draft")
            draft.touch(0o600)
            with _connected(draft) as db:
                self._tell_of_file(db, draft, self._path.resolve())
                self._store.create(db, draft)
                db.executescript(
                    f"PRAGMA application_id={_APPLICATION_ID}; PRAGMA journal_mode=WAL"
                )
            with contextlib.suppress(FileExistsError):
                os.link(draft, self._path)
        # A store that vanished in a power cut would start again.
        for each in (folder, *(new.parent for new in new_folders)) if os.name == "posix" else ():
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
