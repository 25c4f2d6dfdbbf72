"""Running the core modules.

wasmtime's component API would turn each ID into a Python object by itself, at many times the cost of
issuing it.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Mapping
from importlib import resources
from typing import Any, cast

import wasmtime

from ._error import Error

#: Guards wasmtime's own tables, and every instance but a store's.
LOCK = threading.RLock()

Imports = Mapping[str, Callable[..., int | None]]


@functools.cache
def _engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    # Its threads would not be there after a fork, nor would the one that serves a Mach port.
    config.parallel_compilation = False
    config.macos_use_mach_ports = False
    # With no folder for it, each start compiles again.
    with contextlib.suppress(wasmtime.WasmtimeError):
        config.cache = True
    return wasmtime.Engine(config)


@functools.cache
def _module(file: str) -> wasmtime.Module:
    return wasmtime.Module(_engine(), resources.files("seqmark").joinpath(file).read_bytes())


def _unused(*_: int) -> None:
    raise Error("other", "the allocator called an import that it has no use for")


class Instance:
    """A running module, for one thread at a time. Its imports are known by their last name."""

    def __init__(self, file: str, imports: Imports) -> None:
        with LOCK:
            module, self._store = _module(file), wasmtime.Store(_engine())
            functions = [
                wasmtime.Func(
                    self._store,
                    cast(wasmtime.FuncType, needed.type),
                    imports.get(needed.name or "", _unused),
                )
                for needed in module.imports
            ]
            exports = wasmtime.Instance(self._store, module, functions).exports(self._store)
        self._exports: Any = exports
        self._memory = cast(wasmtime.Memory, exports["memory"])
        self._view: memoryview | None = None

    @property
    def memory(self) -> memoryview:
        """It is good until the module next runs."""
        if self._view is None:
            self._view = memoryview(self._memory.get_buffer_ptr(self._store)).cast("B")
        return self._view

    def forget_view(self) -> None:
        self._view = None

    def run(self, export: str, *values: int) -> int:
        """Calls an export with core values, and gives its result as an address."""
        # Before too, since a signal's handler may raise as the call returns.
        self.forget_view()
        result = self._exports[export](self._store, *values)
        self.forget_view()
        return (result or 0) & 0xFFFF_FFFF

    def allocate(self, size: int, align: int) -> int:
        return self.run("cabi_realloc", 0, 0, align, size) if size else align
