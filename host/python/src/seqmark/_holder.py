"""seqmark.core.wasm, which holds the blocks and has every rule about them."""

import time
from array import array
from typing import Any

from ._abi import BOOL, S64, STRING, U32, U64, List, Option, Record, Result, Type, call
from ._error import Error
from ._wasm import LOCK, Instance

#: The WIT's records, as dicts.
Wanted = dict[str, Any]
Reservation = dict[str, Any]

_HOLDER = "seqmark:hosting/holder@1.1.0"
_BLOCK = Record(first=S64, step=S64, count=U64)
_SEEN = Option(Record(generation=U64, tidemark=S64))
_WANTED = Record(
    request=Record(key=STRING, name=STRING, need=U64, want=Option(U64), seen=_SEEN), ticket=U64
)
_RESERVATION = Record(block=_BLOCK, generation=U64, auto=BOOL, layout=Option(STRING))
_SUPPLY = Record(wanted=_WANTED, reservation=_RESERVATION, now_ms=U64)
_TAKEN = Result(Record(values=List(S64), expires_ms=Option(U64), is_low=BOOL))
_NUMBER = Result(Record(number=Option(STRING), is_low=BOOL))


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _named(name: str) -> tuple[Type, str]:
    if not isinstance(name, str):
        raise Error("invalid", f"a name is a str, not {type(name).__name__}")
    if name.encode(errors="ignore").decode() != name:
        raise Error("invalid", f"the name {name!r} is not valid Unicode")
    return STRING, name


class Holder:
    """Any thread can call it, and none waits in it for a store."""

    def __init__(self) -> None:
        self._wasm: Instance | None = None

    def _call(self, export: str, returns: Result | None, *given: tuple[Type, Any]) -> Any:
        with LOCK:
            # If the call is interrupted, the instance is dropped, and what it held is a gap.
            wasm, self._wasm = self._wasm or Instance("seqmark.core.wasm", {}), None
            value = call(wasm, export, returns, *given)
            self._wasm = wasm
        if isinstance(value, Error):
            raise value
        return value

    def take(self, name: str, most: int, at_ms: int) -> tuple["array[int]", int | None]:
        """IDs from memory, and when they expire."""
        taken = self._call(f"{_HOLDER}#take", _TAKEN, _named(name), (U32, most), (U64, at_ms))
        return taken["values"], taken["expires_ms"]

    def take_block(self, name: str, count: int) -> range | None:
        given = _named(name), (U64, count), (U64, now_ms())
        block = self._call(f"{_HOLDER}#take-block", Result(Option(_BLOCK)), *given)
        if block is None:
            return None
        return range(block["first"], block["first"] + block["step"] * block["count"], block["step"])

    def take_number(self, name: str) -> str | None:
        taken = self._call(f"{_HOLDER}#take-number", _NUMBER, _named(name), (U64, now_ms()))
        number: str | None = taken["number"]
        return number

    def ask(self, name: str, count: int = 1, *, is_block: bool = False) -> Wanted:
        given = _named(name), (U64, count), (BOOL, is_block), (U64, now_ms())
        wanted: Wanted = self._call(f"{_HOLDER}#ask", Result(_WANTED), *given)
        return wanted

    def supply(self, wanted: Wanted, reservation: Reservation) -> None:
        given = {"wanted": wanted, "reservation": reservation, "now_ms": now_ms()}
        self._call(f"{_HOLDER}#supply", Result(BOOL), (_SUPPLY, given))

    def drop_block(self, name: str) -> None:
        self._call("seqmark:ids/sequence@1.0.0#drop-block", None, _named(name))

    def drop_all(self) -> None:
        self._call("seqmark:hosting/lifecycle@1.1.0#drop-all", None)
