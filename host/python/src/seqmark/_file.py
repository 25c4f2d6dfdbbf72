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

from ._connection import connected, shorten_log
from ._error import Error
from ._machine import file_facts, read_or_nothing, whereabouts
from ._sql import SqlStore, translate
from ._witness import Witness

#: When a file that is missing is made.
Made = Literal["now", "at-create", "never"]

#: "SQMK", in the file's header.
_APPLICATION_ID = 0x5351_4D4B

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
    def __init__(self, path: str | os.PathLike[str], made: Made, allow_reuse: bool) -> None:
        # Absolute, so that a later `chdir` does not change its meaning.
        self._path = Path(path).absolute()
        self._witness = Witness()
        self._store = SqlStore(self._witness)
        self._may_make = made != "never"
        self._allows_reuse = allow_reuse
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
        # Links are followed, because the log lies beside the real file.
        path = self._path.resolve()
        with connected(path) as db:
            if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                cause = "is not a Seqmark store, but another program's database"
                raise Error("other", f"{path} {cause}")
            self._tell_of_file(db, path, path)
            reply = self._store.call(db, path, action, name, body)
            shorten_log(db, path)
            return reply

    def _tell_of_file(self, db: sqlite3.Connection, file: Path, path: Path) -> None:
        facts = file_facts(file, path)
        if not self._is_mount_checked:
            facts["mounts"] = read_or_nothing("/proc/self/mountinfo")
        offer = whereabouts(path, self._witness.file())
        self._store.call(db, file, "witness", "", json.dumps(offer))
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
            with connected(draft) as db:
                self._tell_of_file(db, draft, self._path.resolve())
                if self._allows_reuse:
                    self._store.call(db, draft, "allow-reuse", "", "")
                try:
                    self._store.create(db, draft)
                except Error:
                    # Another program may have made the store meanwhile, and drawn from it.
                    if _is_there(self._path):
                        return
                    raise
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
