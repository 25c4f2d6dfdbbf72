"""The allocator for asyncio. Whatever can wait runs on another thread."""

import asyncio
import functools
import itertools
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ._fork import OURS
from ._ids import Ids, open
from ._ledger import Dates, LedgerLine

_P = ParamSpec("_P")
_T = TypeVar("_T")
_PAGE_LINES = 1_000


def _opening(opener: Callable[_P, Ids]) -> "Callable[_P, Coroutine[Any, Any, AsyncIds]]":
    async def opened(*given: _P.args, **named: _P.kwargs) -> "AsyncIds":
        """Takes what `open` does, and gives an allocator whose every call is awaited."""
        return AsyncIds(await asyncio.to_thread(opener, *given, **named))

    return opened


def _awaited(
    method: Callable[Concatenate[Ids, _P], _T],
) -> "Callable[Concatenate[AsyncIds, _P], Coroutine[Any, Any, _T]]":
    @functools.wraps(method)
    async def awaited(self: "AsyncIds", /, *given: _P.args, **named: _P.kwargs) -> _T:
        return await asyncio.to_thread(method, self.sync, *given, **named)

    return awaited


open_async = _opening(open)


class AsyncIds:
    """Has the calls of `Ids`. If one is cancelled it may still take effect, and a draw is then a gap."""

    def __init__(self, sync: Ids) -> None:
        #: The same allocator, for code that cannot await.
        self.sync = sync
        self._turns: weakref.WeakValueDictionary[object, asyncio.Lock]
        self._turns = weakref.WeakValueDictionary()

    def _turn(self, name: str) -> asyncio.Lock:
        """So that a sequence takes up one thread, however many tasks are waiting for its block."""
        return self._turns.setdefault((asyncio.get_running_loop(), str(name)), asyncio.Lock())

    def _ready(self, name: str) -> int | None:
        try:
            return self.sync._drawn[name].ready.popleft() if OURS[0] else None
        except (LookupError, TypeError):
            return None

    async def next(self, name: str) -> int:
        """The next ID. One that is in memory needs no thread."""
        if (value := self._ready(name)) is not None:
            return value
        async with self._turn(name):
            if (value := self._ready(name)) is not None:
                return value
            return await asyncio.to_thread(self.sync.next, name)

    async def iter(self, name: str) -> AsyncIterator[int]:
        """Endless IDs."""
        while True:
            yield await self.next(name)

    async def ledger(
        self,
        name: str,
        *,
        period: Dates | None = None,
        since: Dates | None = None,
        until: Dates | None = None,
    ) -> AsyncIterator[LedgerLine]:
        """A ledger, which accounts for every number from the first to the last."""
        lines = self.sync.ledger(name, period=period, since=since, until=until)
        while page := await asyncio.to_thread(lambda: [*itertools.islice(lines, _PAGE_LINES)]):
            for line in page:
                yield line

    next_number = _awaited(Ids.next_number)
    next_block = _awaited(Ids.next_block)
    issue = _awaited(Ids.issue)
    void = _awaited(Ids.void)
    ledger_totals = _awaited(Ids.ledger_totals)
    create = _awaited(Ids.create)
    create_if_missing = _awaited(Ids.create_if_missing)
    describe = _awaited(Ids.describe)
    list = _awaited(Ids.list)
    alter = _awaited(Ids.alter)
    advance = _awaited(Ids.advance)
    restart = _awaited(Ids.restart)
    delete = _awaited(Ids.delete)
    undelete = _awaited(Ids.undelete)
    recover = _awaited(Ids.recover)
    drop_all = _awaited(Ids.drop_all)
    close = _awaited(Ids.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
