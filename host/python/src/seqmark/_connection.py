"""Opening a SQLite file, which is a store or the witness."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

LOCK_WAIT_SECONDS = 4
#: Twice what the command and the server let the log grow to.
_LOG_BYTES_MAX = 8 << 20


@contextlib.contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode=rw"
    db = sqlite3.connect(uri, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    with contextlib.closing(db):
        # On macOS, only `fullfsync` reaches the disk.
        db.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA cell_size_check=ON")
        db.executescript(
            f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={_LOG_BYTES_MAX // 2}"
        )
        yield db


def shorten_log(db: sqlite3.Connection, path: Path) -> None:
    """Up to 3.51.2, SQLite can lose commits if it copies its log while another program writes.

    So it is never left to do that by itself, and does it here with the writers locked out. The
    last connection to close has them locked out too.
    """
    with contextlib.suppress(sqlite3.Error, OSError):
        if os.path.getsize(f"{path}-wal") > _LOG_BYTES_MAX:
            with connected(path) as lock:
                lock.execute("BEGIN IMMEDIATE")
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
