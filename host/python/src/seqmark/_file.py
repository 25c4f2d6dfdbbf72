"""A SQLite file as the store.

The file is open only during a call. So a forked child inherits no connection, and a file that is
replaced is never mixed with its old log.
"""

import _thread
import contextlib
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

from ._error import Error
from ._sql import LOCK_WAIT_SECONDS, SqlStore, translate

#: "SQMK", in the file's header.
_APPLICATION_ID = 0x5351_4D4B

#: Held while any store's file is open. A fork waits for it, since SQLite's locks do not survive one.
OPEN = threading.RLock()
#: Not empty while one is open. A child that inherits it so was forked with no wait.
_open_now: list[Path] = []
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
    db = sqlite3.connect(uri, LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    with contextlib.closing(db):
        # On macOS, only `fullfsync` reaches the disk.
        db.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA cell_size_check=ON")
        yield db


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
    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Absolute, so that a later `chdir` does not change its meaning.
        self._path = Path(path).absolute()
        self._store = SqlStore()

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
                if action == "create" and not _is_there(self._path):
                    self._create()
                if not _is_there(self._path):
                    raise Error("not-found", f"there is no store at {self._path}; create makes one")
                # Links are followed, because the log and the note lie beside the real file.
                path = self._path.resolve()
                with _connected(path) as db:
                    if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                        cause = "is not a Seqmark store, but another program's database"
                        raise Error("other", f"{path} {cause}")
                    return self._store.call(db, path, action, name, body)
        except (sqlite3.Error, OSError) as error:
            raise translate(self._path, error) from error

    def _create(self) -> None:
        """It is filled under another name, so that nobody sees half a store."""
        folder = self._path.parent
        if (folder / "seqmark-store").is_dir():
            cause = (
                "has a store of seqmark-file.wasm, and a second would start every sequence again"
            )
            raise Error("other", f"{folder} {cause}")
        with tempfile.TemporaryDirectory(prefix=".seqmark-", dir=folder) as drafts:
            draft = Path(drafts, "draft")
            draft.touch(0o600)
            with _connected(draft) as db:
                self._store.create(db, draft)
                db.executescript(
                    f"PRAGMA application_id={_APPLICATION_ID}; PRAGMA journal_mode=WAL"
                )
            with contextlib.suppress(FileExistsError):
                os.link(draft, self._path)
        if os.name == "posix":
            # A store that vanished in a power cut would start again.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
