"""seqmark.wasm in Python, over a store of its own.

pip install wasmtime
python own_store.py seqmark.wasm COUNTERS.db NAME
"""

import sqlite3
import sys
import time
from types import SimpleNamespace
from typing import Any

from wasmtime import Engine, Store
from wasmtime.component import Component, Linker, Record, Variant

path, database, name = sys.argv[1:]
db = sqlite3.connect(database)
db.execute("PRAGMA synchronous = EXTRA")
db.execute("CREATE TABLE IF NOT EXISTS counters (key TEXT PRIMARY KEY, tidemark INT) STRICT")
ADD = """INSERT INTO counters VALUES (:key, :count) ON CONFLICT (key)
         DO UPDATE SET tidemark = tidemark + :count RETURNING tidemark"""


def record(**fields: object) -> Record:
    made = Record()
    vars(made).update(fields)
    return made


def reserve(_: object, request: SimpleNamespace) -> Record | Variant:
    count = request.want or request.need
    try:
        with db:  # Commits, before any ID of the block is seen.
            [(tidemark,)] = db.execute(ADD, {"key": request.key, "count": count})
    except sqlite3.Error as error:
        return Variant("unavailable", str(error))
    block = record(first=tidemark - count + 1, step=1, count=count)
    return record(block=block, generation=0, auto=True, layout=None)


engine = Engine()
store, linker = Store(engine), Linker(engine)
with linker.root() as root, root.add_instance("seqmark:ids/store@1.0.0") as imports:
    imports.add_func("reserve", reserve)
    imports.add_func("now-ms", lambda _: time.time_ns() // 1_000_000)
instance = linker.instantiate(store, Component.from_file(engine, path))


def call(function: str, *arguments: object) -> Any:
    sequence = instance.get_export_index(store, "seqmark:ids/sequence@1.0.0")
    index = instance.get_export_index(store, function, sequence)
    export = index and instance.get_func(store, index)
    assert export, function
    result = export(store, *arguments)
    if isinstance(result, Variant):  # An error is returned, not raised. It must not pass for an ID.
        sys.exit(f"{result.tag}: {result.payload}")
    return result


print(*(call("next-value", name) for _ in range(3)))
