"""seqmark-sql.core.wasm, which has every rule of a store, over a connection to SQLite."""

import secrets
import sqlite3
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._abi import BOOL, STRING, List, Result, Type, call
from ._connection import LOCK_WAIT_SECONDS
from ._error import Error
from ._holder import now_ms
from ._wasm import Imports, Instance
from ._witness import Witness

#: SQLite's own back-off grows to 100 ms, which lets one busy process starve the others.
_LOCK_POLL_SECONDS = 0.000_5

_STRINGS = List(STRING)
_PASSING = ("BUSY", "LOCKED", "PROTOCOL", "FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "NOMEM")


def translate(path: Path, error: sqlite3.Error | OSError) -> Error:
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    may_pass = isinstance(error, OSError) or name.startswith(_PASSING)
    return Error("unavailable" if may_pass else "other", f"cannot use the store at {path}: {error}")


class _Host:
    """The WIT's `sql` and `system`, for one call."""

    wasm: Instance

    def __init__(self, db: sqlite3.Connection, path: Path, witness: Witness) -> None:
        self._db, self._path, self._witness = db, path, witness

    def _answer(self, returns: Result, out: int, work: Callable[[], object]) -> None:
        try:
            value = work()
        except sqlite3.Error as error:
            value = translate(self._path, error)
        returns.store(self.wasm, out, value)

    def begin(self, writes: int, out: int) -> None:
        self._answer(Result(), out, self._lock if writes else lambda: self._db.execute("BEGIN"))

    def _lock(self) -> object:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        self._db.execute("PRAGMA busy_timeout=0")
        while True:
            try:
                self._db.execute("BEGIN IMMEDIATE")
                return self._db.execute(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1_000}")
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
                time.sleep(_LOCK_POLL_SECONDS)

    def run(self, at: int, length: int, first: int, count: int, out: int) -> None:
        statement = STRING.lift(self.wasm, at, length)
        values = _STRINGS.lift(self.wasm, first, count)

        def work() -> object:
            if statement.startswith("/* witness */"):
                return self._witness.run(statement, values)
            return [list(map(str, row)) for row in self._db.execute(statement, values)]

        self._answer(Result(List(_STRINGS)), out, work)

    def commit(self, out: int) -> None:
        self._answer(Result(), out, lambda: self._db.execute("COMMIT"))

    def rollback(self) -> None:
        self._db.rollback()

    def now_ms(self) -> int:
        return now_ms()

    def random(self) -> int:
        return secrets.randbits(64) - 2**63

    def pause(self, micros: int) -> None:
        time.sleep(micros / 1e6)

    def warn(self, at: int, length: int) -> None:
        warnings.warn(STRING.lift(self.wasm, at, length), RuntimeWarning, stacklevel=1)


class SqlStore:
    """For one thread at a time."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._wasm: Instance | None = None
        #: That of the call under way. The imports must not refer to this object, or it is never freed.
        self._hosts: list[_Host] = []

    def _imports(self) -> Imports:
        hosts = self._hosts

        def forward(method: str) -> Callable[..., Any]:
            def imported(*values: int) -> Any:
                hosts[0].wasm.forget_view()
                return getattr(hosts[0], method)(*values)

            return imported

        return {name.replace("_", "-"): forward(name) for name in vars(_Host) if name[0] != "_"}

    def _call(self, host: _Host, export: str, ok: Type, *given: str) -> Any:
        host.wasm = self._wasm or Instance("seqmark-sql.core.wasm", self._imports())
        self._wasm, self._hosts[:] = None, [host]
        try:
            export = f"seqmark:hosting/api@1.1.0#{export}"
            value = call(host.wasm, export, Result(ok), *((STRING, text) for text in given))
        finally:
            self._hosts.clear()
            self._witness.close()
        self._wasm = host.wasm
        if isinstance(value, Error):
            raise value
        return value

    def create(self, db: sqlite3.Connection, path: Path) -> None:
        self._call(_Host(db, path, self._witness), "create-store", BOOL)

    def call(self, db: sqlite3.Connection, path: Path, action: str, name: str, body: str) -> str:
        host = _Host(db, path, self._witness)
        return str(self._call(host, "call", STRING, action, name, body))
