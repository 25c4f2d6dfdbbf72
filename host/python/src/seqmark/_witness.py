"""The file in which the account's witness is kept. It is open only during a call."""

import contextlib
import sqlite3
from pathlib import Path

from ._connection import connected, shorten_log
from ._error import Error
from ._machine import witness_folder


class Witness:
    def __init__(self) -> None:
        self._path = witness_folder() / "witness.db"
        self._db: sqlite3.Connection | None = None
        self._closing = contextlib.ExitStack()

    def _make(self) -> Path:
        if not self._path.is_absolute():
            raise OSError("its folder is not an absolute path")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            self._path.touch(0o600, exist_ok=False)
        return self._path

    def file(self) -> Path | None:
        """Its path, unless it cannot be made. The first statement then says why."""
        with contextlib.suppress(OSError):
            return self._make()
        return None

    def _open(self) -> sqlite3.Connection:
        db = self._closing.enter_context(connected(self._make()))
        self._closing.callback(shorten_log, db, self._path)
        return db

    def run(self, statement: str, values: list[str]) -> list[list[str]] | Error:
        try:
            self._db = self._db or self._open()
            return [list(map(str, row)) for row in self._db.execute(statement, values)]
        except (sqlite3.Error, OSError) as error:
            return Error("other", f"{self._path}: {error}")

    def close(self) -> None:
        self._db = None
        self._closing.close()
