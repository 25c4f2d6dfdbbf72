"""One sequence's way from the store to its callers."""

import threading
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, compress, cycle
from typing import TypeVar

from ._fork import OURS, RUN_IDS_MAX, notice
from ._holder import Holder, now_ms
from ._store import Store, reserve

_T = TypeVar("_T")


class Lane:
    def __init__(self, owner: object, holder: Holder, store: Store, name: str) -> None:
        #: A fork finds lanes through it, so it must live as long as any iterator does.
        self._owner = owner
        self._holder, self._store, self._name = holder, store, name
        #: Whoever holds it is the only one bringing this sequence a block.
        self.lock = threading.RLock()
        self.takers: weakref.WeakSet[_Taker] = weakref.WeakSet()
        self._shared = _Taker(self)
        #: What `next` gives with no lock, since one pop is atomic. It never has IDs that expire.
        self.ready: deque[int] = deque()

    def _until(self, take: Callable[[], _T | None], count: int, purpose: str) -> _T:
        while (taken := take()) is None:
            wanted = self._holder.ask(self._name, count, is_block=purpose == "block")
            self._holder.supply(wanted, reserve(self._store, wanted, purpose))
            notice()
        return taken

    def take(self, most: int) -> tuple["array[int]", range | None]:
        """Some IDs and, if they expire, the milliseconds in which they can be issued."""

        def take() -> tuple["array[int]", range | None] | None:
            values, expires_ms = self._holder.take(self._name, most, at_ms := now_ms())
            return (values, range(at_ms, expires_ms) if expires_ms else None) if values else None

        return self._until(take, most, "ids")

    def next(self) -> int:
        notice()
        with self.lock:
            while True:
                try:
                    return self.ready.popleft()
                except IndexError:
                    self.ready.extend(next(self._shared))

    def next_number(self) -> str:
        with self.lock:
            return self._until(lambda: self._holder.take_number(self._name), 1, "numbers")

    def next_block(self, count: int) -> range:
        with self.lock:
            block = self._until(lambda: self._holder.take_block(self._name, count), count, "block")
            # Those come before the block, and `next` must not go back.
            self.ready.clear()
            self._shared.drop()
            return block

    def iterate(self) -> Iterator[int]:
        """All of it runs in C but the taking. An error ends a chain for good, and a loop must not
        take that for the end of the IDs, so a slower iterator follows."""
        taker = _Taker(self)
        return chain.from_iterable(cycle((chain.from_iterable(taker), _OneByOne(taker))))

    def drop(self) -> None:
        """Gives up what has been taken from the holder."""
        self.ready.clear()
        for taker in list(self.takers):
            taker.drop()


class _Taker(Iterator[Iterator[int]]):
    """Gives runs of IDs, each twice as long as the last. IDs that expire come one to a run."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._run = array("q")
        #: The last is next.
        self._expiring = array("q")
        self._life = range(0)
        self._most = 1
        with lane.lock:
            lane.takers.add(self)

    def __next__(self) -> Iterator[int]:
        notice()
        with self._lane.lock:
            # Another thread may still be counting through it, where `drop` would not find it.
            del self._run[:]
            if self._expiring and now_ms() not in self._life:
                self.drop()
            if not self._expiring:
                values, life = self._lane.take(self._most)
                self._most = min(2 * len(values), RUN_IDS_MAX)
                if life is None:
                    self._run = values
                    return compress(values, OURS)
                self._expiring, self._life = values[::-1], life
            self._run = array("q", (self._expiring.pop(),))
            return compress(self._run, OURS)

    def drop(self) -> None:
        # Emptying an array ends every iterator over it, even one that is in a chain.
        del self._run[:], self._expiring[:]
        self._most = 1


class _OneByOne(Iterator[int]):
    def __init__(self, taker: _Taker) -> None:
        self._taker = taker
        self._run: Iterator[int] = iter(())

    def __next__(self) -> int:
        while (value := next(self._run, None)) is None:
            self._run = next(self._taker)
        return value
