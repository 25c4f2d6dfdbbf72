"""The allocator."""

import builtins
import datetime
import json
import operator
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import EllipsisType
from typing import Any, Literal, NoReturn, Self, Unpack

from . import _fork, _wasm
from ._error import Error
from ._file import File
from ._fork import OURS
from ._holder import Holder
from ._lane import Lane
from ._ledger import (
    Dates,
    Entry,
    Fate,
    LedgerLine,
    document,
    listing,
    read_entry,
    read_line,
    read_totals,
)
from ._machine import default_store
from ._memory import Memory
from ._sequence import Recovered, Sequence, Settings, Skip, read_sequence
from ._server import Server
from ._store import Store


def open(
    store: str | os.PathLike[str] | EllipsisType = ...,
    *,
    create: bool = False,
    allow_reuse: bool = False,
    token: str | None = None,
    timeout: float = 10,
) -> "Ids":
    """Opens a SQLite file or a server. With neither, it opens the `seqmark` command's store.

    That is `SEQMARK_STORE`, or else the file in this account's data folder, which the first
    `Ids.create` makes. Any other file is made only with `create`. Where this machine has drawn
    from a store that is gone, that needs `allow_reuse` too, since its IDs will be issued again.

    Separate the URLs of several servers with commas. `token` defaults to `SEQMARK_TOKEN`, and
    `timeout` is the seconds to wait for one reply.
    """
    # Not for `None`, which is a variable that was meant to hold a store.
    if store is ...:
        if "SEQMARK_STORE" not in os.environ:
            return Ids(File(default_store(), "now" if create else "at-create", allow_reuse))
        store = os.environ["SEQMARK_STORE"]
    if not isinstance(store, str | os.PathLike):
        raise Error("invalid", f"a store is a path or a URL, not {type(store).__name__}")
    if not isinstance(store, str) or not re.match(r"\s*\w+://", store):
        return Ids(File(store, "now" if create else "never", allow_reuse))
    if not store.strip().lower().startswith("http"):
        raise Error(
            "invalid", "a store is a file or a Seqmark server; put one before that database"
        )
    return Ids(Server(store, token, timeout))


def open_forgetful_for_tests() -> "Ids":
    """Opens an empty store in memory. Each one gives the same IDs, so it is only for tests."""
    return Ids(Memory())


class Ids:
    """An allocator. Threads can share it, and it goes on working in a forked child."""

    def __init__(self, store: Store) -> None:
        self._store, self._holder = store, Holder()
        #: By key, and by each spelling that has been drawn from.
        self._lanes: weakref.WeakValueDictionary[str, Lane] = weakref.WeakValueDictionary()
        self._drawn: dict[str, Lane] = {}
        _fork.notice()
        with _wasm.LOCK:
            _fork.ALLOCATORS.add(self)

    def _checked(self, name: str) -> str:
        _fork.notice()
        return str(self._holder.ask(name)["request"]["name"])

    def _lane(self, name: str) -> Lane:
        _fork.notice()
        with _wasm.LOCK:
            key = self._holder.ask(name)["request"]["key"]
            lane = self._lanes.get(key) or Lane(self, self._holder, self._store, name)
            self._lanes[key] = lane
            return lane

    def next(self, name: str) -> int:
        """The next ID."""
        try:
            if OURS[0]:
                return self._drawn[name].ready.popleft()
        except (LookupError, TypeError):
            pass
        lane = (isinstance(name, str) and self._drawn.get(name)) or self._lane(name)
        value = lane.next()
        # Only a name that has given an ID takes up memory.
        self._drawn[name] = lane
        return value

    def next_number(
        self, name: str, *, key: str | None = None, date: str | datetime.date | None = None
    ) -> str:
        """The next ID in its sequence's format. A ledger needs a key, and gives it one number."""
        if key is None and date is None:
            return self._lane(name).next_number()
        return str(self._call("number", self._checked(name), document(key, date))["number"])

    def issue(self, name: str, *, key: str, date: str | datetime.date | None = None) -> Entry:
        """The same for a ledger, with its date. A new key gets the next of that date's period."""
        return read_entry(self._call("number", self._checked(name), document(key, date)))

    def void(self, name: str, number: str, *, reason: str) -> LedgerLine:
        """Voids a number of a ledger. It is never issued again."""
        members = {"number": number, "reason": reason}
        return read_line(self._call("void", self._checked(name), members))

    def ledger(
        self,
        name: str,
        *,
        period: Dates | None = None,
        since: Dates | None = None,
        until: Dates | None = None,
    ) -> Iterator[LedgerLine]:
        """A ledger, which accounts for every number from the first to the last."""
        after = None
        while True:
            page = self._call(
                listing(period, since, until, limit=1000, after=after), self._checked(name)
            )
            yield from map(read_line, page["lines"])
            if not (after := page["next"]):
                return

    def ledger_totals(
        self,
        name: str,
        *,
        period: Dates | None = None,
        since: Dates | None = None,
        until: Dates | None = None,
    ) -> dict[Fate, int]:
        """How many of those numbers have each fate."""
        action = listing(period, since, until, limit=1, totals="true")
        return read_totals(self._call(action, self._checked(name)))

    def next_block(self, name: str, count: int) -> range:
        """Exactly `count` evenly spaced IDs."""
        if not hasattr(count, "__index__"):
            raise Error("invalid", f"a count is an int, not {type(count).__name__}")
        if not 0 <= (count := operator.index(count)) < 2**63:
            raise Error("invalid", f"a count cannot be {count}")
        return self._lane(name).next_block(count)

    def iter(self, name: str) -> Iterator[int]:
        """Endless IDs, far faster than `next` gives them. After an error it can be used again."""
        return self._lane(name).iterate()

    def create(self, name: str, **settings: Unpack[Settings]) -> Sequence:
        """Creates a sequence. A name that was deleted carries on from its old tidemark."""
        return self._change("create", name, {**settings, "name": name})

    def create_if_missing(self, name: str, **settings: Unpack[Settings]) -> Sequence:
        """Creates a sequence, unless it is there: then its definition stays as it is."""
        # Looking first lets a token that can only issue get through.
        steps: tuple[tuple[Callable[[], Sequence], str], ...] = (
            (lambda: self.describe(name), "not-found"),
            (lambda: self.create(name, **settings), "already-exists"),
        )
        for step, passing in steps:
            try:
                return step()
            except Error as error:
                if error.code != passing:
                    raise
        return self.describe(name)

    def describe(self, name: str) -> Sequence:
        """A sequence's definition and tidemark."""
        return read_sequence(self._call("describe", self._checked(name)))

    def list(self) -> builtins.list[Sequence]:
        """Every sequence, in order of name."""
        found: list[Sequence] = []
        while page := self._call("list", found[-1].name if found else "")["sequences"]:
            found += map(read_sequence, page)
        return found

    def alter(self, name: str, **settings: Unpack[Settings]) -> Sequence:
        """Changes a definition. It never moves the tidemark back."""
        return self._change("alter", name, settings)

    def advance(
        self,
        name: str,
        *,
        to: int | str | None = None,
        past: int | str | None = None,
        meaning: Literal["id", "number"] | None = None,
        reason: str | None = None,
    ) -> Sequence:
        """Makes sure that the next is at least as far on as `to`, or further than `past`.

        Either is an ID, or a number in the sequence's format, which moves its own period.
        `meaning` is needed if it could be both. A ledger lists the reason.
        """
        members = {"to": to, "past": past, "as": meaning, "reason": reason}
        return self._change("advance", name, {k: v for k, v in members.items() if v is not None})

    def restart(self, name: str, *, allow_reuse: Literal[True], at: int | None = None) -> Sequence:
        """The only way back. It repeats IDs."""
        return self._change("restart", name, {"at": at, "allow_reuse": allow_reuse})

    def delete(self, name: str) -> Sequence:
        """Deletes a sequence. Its tidemark is kept, in case the name is created again."""
        return self._change("delete", name, None)

    def undelete(self, name: str) -> Sequence:
        """Brings a deleted sequence back. It goes on from its tidemark."""
        return self._change("undelete", name, None)

    def recover(
        self,
        margin: int | None = None,
        *,
        margin_for: dict[str, int] | None = None,
        suggested: bool = False,
        dry_run: bool = False,
        allow_exhaustion: bool = False,
        moved: bool = False,
    ) -> Recovered:
        """After the store has gone back. It needs a margin only if a witness is missing."""
        options = {
            "margin_for": margin_for,
            "suggested": suggested,
            "dry_run": dry_run,
            "allow_exhaustion": allow_exhaustion,
            "moved": moved,
        }
        given = {option: value for option, value in options.items() if value}
        reply = self._call("recover", "", given if margin is None else {"margin": margin, **given})
        skips = [Skip(**skip) for skip in reply.get("sequences", [])]
        return Recovered(reply["moved"], reply["notes"], skips)

    def drop_all(self) -> None:
        """Gives up every ID in memory. A fork does that by itself, and so does a snapshot that Linux tells of."""
        _fork.notice()
        self._drop_all()

    def _drop_all(self) -> None:
        with _wasm.LOCK:
            for lane in self._lanes.values():
                lane.drop()
            self._holder.drop_all()

    def _forget_parent(self) -> None:
        for lane in self._lanes.values():
            # The thread that held it is not here.
            lane.lock = threading.RLock()
        self._drop_all()
        self._store.disconnect()

    def close(self) -> None:
        """Gives up its IDs and connections. A later call would connect again."""
        self.drop_all()
        self._store.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copy of an allocator would issue the same IDs; open another there")

    def _call(self, action: str, name: str, members: Mapping[str, object] | None = None) -> Any:
        _fork.notice()
        try:
            # NumPy's integers are no `int`.
            body = "" if members is None else json.dumps(members, default=operator.index)
        except TypeError as error:
            raise Error("invalid", f"a setting is an int, a bool or a str: {error}") from None
        return json.loads(self._store.call(action, name, body))

    def _change(self, action: str, name: str, members: Mapping[str, object] | None) -> Sequence:
        lane, is_refused = self._lane(name), False
        try:
            return read_sequence(self._call(action, name, members))
        except Error as error:
            # `unavailable` leaves it open whether the change was made.
            is_refused = error.code != "unavailable"
            raise
        finally:
            if not is_refused:
                with lane.lock:
                    self._holder.drop_block(name)
                    lane.drop()
