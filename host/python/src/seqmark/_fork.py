"""Noticing that this process is a copy: by a fork, even from C, which runs no hook, or by a snapshot."""

import contextlib
import functools
import mmap
import operator
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Protocol

from . import _file, _machine, _wasm
from ._error import Error

#: The longest run of IDs that `OURS` can guard.
RUN_IDS_MAX = 65_536
_MADV_WIPEONFORK = 18
_LOCK_WAIT_SECONDS = 10
#: In the order in which a store's call takes them.
_LOCKS = (_file.OPEN, _wasm.LOCK)


class Inherited(Protocol):
    def _forget_parent(self) -> None: ...

    def _drop_all(self) -> None: ...


def _wiped_by_a_fork() -> memoryview:
    if sys.platform != "linux":
        return memoryview(bytearray(RUN_IDS_MAX))
    memory = mmap.mmap(-1, RUN_IDS_MAX, mmap.MAP_PRIVATE)
    # Linux has it from 4.14 on.
    with contextlib.suppress(OSError):
        memory.madvise(_MADV_WIPEONFORK)
    return memoryview(memory)


class _Watched:
    """Reads as `_UNFORKED` does, but as zeros too once a number has changed."""

    def __init__(self, read: Callable[[], int]) -> None:
        self.read, self.known = read, read()

    def __getitem__(self, place: int) -> bool:
        return bool(_UNFORKED[place]) and self.read() == self.known

    def __iter__(self) -> Iterator[int]:
        return map(operator.and_, _UNFORKED, map(self.known.__eq__, iter(self.read, None)))


#: All ones, and all zeros after a fork.
_UNFORKED = _wiped_by_a_fork()
#: Other systems wipe no memory, so there the process's ID has to tell of a fork from C.
_read_life = _machine.watch_life() if sys.platform == "linux" else os.getpid
#: True while the IDs in memory are this process's own. As the selectors of `itertools.compress`, it stops
#: a run of IDs with no Python code in between.
OURS = _Watched(_read_life) if _read_life else _UNFORKED
ALLOCATORS: weakref.WeakSet[Inherited] = weakref.WeakSet()


def notice() -> None:
    """Drops whatever another copy may have too. Call it before taking any lock."""
    if OURS[0]:
        return
    with contextlib.ExitStack() as held:
        for lock in _LOCKS:
            if not lock.acquire(timeout=_LOCK_WAIT_SECONDS):
                raise Error("other", _file.FORKED_IN_A_CALL)
            held.callback(lock.release)
        if OURS[0]:
            return
        life = _read_life() if _read_life else 0
        for allocator in ALLOCATORS:
            if _UNFORKED[0] and _read_life is not os.getpid:
                allocator._drop_all()
            else:
                allocator._forget_parent()
        _UNFORKED[:] = b"\1" * RUN_IDS_MAX
        if isinstance(OURS, _Watched):
            OURS.known = life


if hasattr(os, "register_at_fork"):
    # None of these is Python code, which a signal's handler could cut short.
    _wipe = functools.partial(_UNFORKED.__setitem__, slice(None), bytes(RUN_IDS_MAX))
    os.register_at_fork(after_in_child=_wipe)
    for _lock in reversed(_LOCKS):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
