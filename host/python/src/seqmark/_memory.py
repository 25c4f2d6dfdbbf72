"""A store that ends with its allocator."""

import sqlite3
import threading
import weakref
from pathlib import Path

from ._sql import SqlStore
from ._witness import Witness

_PLACE = Path("memory")


class Memory:
    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._lock = threading.Lock()
        # It is never told of that witness, and so never opens it.
        self._store = SqlStore(Witness())
        self._store.create(self._db, _PLACE)

    def call(self, action: str, name: str, body: str) -> str:
        with self._lock:
            return self._store.call(self._db, _PLACE, action, name, body)

    def disconnect(self) -> None:
        pass
