"""Noticing that this process is a forked copy, even if it was forked from C, which runs no hook."""

import contextlib
import functools
import mmap
import os
import sys
import weakref
from typing import Protocol

from . import _file, _wasm
from ._error import Error

#: The longest run of IDs that `OURS` can guard.
RUN_IDS_MAX = 65_536
_MADV_WIPEONFORK = 18
_LOCK_WAIT_SECONDS = 10
#: In the order in which a store's call takes them.
_LOCKS = (_file.OPEN, _wasm.LOCK)


class Inherited(Protocol):
    def _forget_parent(self) -> None: ...


def _wiped_by_a_fork() -> memoryview:
    if sys.platform != "linux":
        return memoryview(bytearray(RUN_IDS_MAX))
    memory = mmap.mmap(-1, RUN_IDS_MAX, mmap.MAP_PRIVATE)
    # Linux has it from 4.14 on.
    with contextlib.suppress(OSError):
        memory.madvise(_MADV_WIPEONFORK)
    return memoryview(memory)


#: All ones while the IDs in memory are this process's own, and all zeros after a fork. As the selectors
#: of `itertools.compress`, it stops a run of IDs with no Python code in between.
OURS = _wiped_by_a_fork()
ALLOCATORS: weakref.WeakSet[Inherited] = weakref.WeakSet()


def notice() -> None:
    """Drops whatever came from a parent. Call it before taking any lock."""
    if OURS[0]:
        return
    with contextlib.ExitStack() as held:
        for lock in _LOCKS:
            if not lock.acquire(timeout=_LOCK_WAIT_SECONDS):
                raise Error("other", _file.FORKED_IN_A_CALL)
            held.callback(lock.release)
        if not OURS[0]:
            for allocator in ALLOCATORS:
                allocator._forget_parent()
            OURS[:] = b"\1" * RUN_IDS_MAX


if hasattr(os, "register_at_fork"):
    # None of these is Python code, which a signal's handler could cut short.
    _wipe = functools.partial(OURS.__setitem__, slice(None), bytes(RUN_IDS_MAX))
    os.register_at_fork(after_in_child=_wipe)
    for _lock in reversed(_LOCKS):
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
