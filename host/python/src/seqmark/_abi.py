"""The component model's canonical ABI, for as much of the WIT as this package calls."""

import struct
from abc import ABC, abstractmethod
from array import array
from typing import Any

from ._error import CODES, Error
from ._wasm import Instance


def _aligned(offset: int, align: int) -> int:
    return -(-offset // align) * align


class Type(ABC):
    """How a WIT type lies in memory."""

    size: int
    align: int

    @abstractmethod
    def load(self, wasm: Instance, at: int) -> Any: ...

    @abstractmethod
    def store(self, wasm: Instance, at: int, value: Any) -> None: ...

    def flat(self, wasm: Instance, value: Any) -> tuple[int, ...]:
        """Arguments that make more than 16 core values are one record, which goes by address."""
        at = wasm.allocate(self.size, self.align)
        self.store(wasm, at, value)
        return (at,)


class Number(Type):
    def __init__(self, letter: str) -> None:
        self._layout = struct.Struct("<" + letter)
        self.size = self.align = self._layout.size

    def load(self, wasm: Instance, at: int) -> Any:
        return self._layout.unpack_from(wasm.memory, at)[0]

    def store(self, wasm: Instance, at: int, value: Any) -> None:
        self._layout.pack_into(wasm.memory, at, value)

    def flat(self, wasm: Instance, value: Any) -> tuple[int, ...]:
        return (int(value),)


BOOL, U8, U32, U64, S64 = map(Number, "?BIQq")


class Span(Type):
    """A type that is an address and a length."""

    size, align = 8, 4

    @abstractmethod
    def lift(self, wasm: Instance, at: int, length: int) -> Any: ...

    def load(self, wasm: Instance, at: int) -> Any:
        return self.lift(wasm, *struct.unpack_from("<II", wasm.memory, at))

    def store(self, wasm: Instance, at: int, value: Any) -> None:
        halves = self.flat(wasm, value)
        struct.pack_into("<II", wasm.memory, at, *halves)


class String(Span):
    def lift(self, wasm: Instance, at: int, length: int) -> str:
        return str(wasm.memory[at : at + length], "utf-8")

    def flat(self, wasm: Instance, value: str) -> tuple[int, ...]:
        encoded = value.encode()
        at = wasm.allocate(len(encoded), 1)
        wasm.memory[at : at + len(encoded)] = encoded
        return at, len(encoded)


STRING = String()


class List(Span):
    def __init__(self, item: Type) -> None:
        self._item = item

    def lift(self, wasm: Instance, at: int, length: int) -> Any:
        if self._item is S64:
            return array("q", bytes(wasm.memory[at : at + 8 * length]))
        return [self._item.load(wasm, at + place * self._item.size) for place in range(length)]

    def flat(self, wasm: Instance, value: list[Any]) -> tuple[int, ...]:
        at = wasm.allocate(len(value) * self._item.size, self._item.align)
        for place, item in enumerate(value):
            self._item.store(wasm, at + place * self._item.size, item)
        return at, len(value)


class Record(Type):
    """Its value is a dict."""

    def __init__(self, **fields: Type) -> None:
        self._fields: list[tuple[str, Type, int]] = []
        end = 0
        for field, kind in fields.items():
            self._fields.append((field, kind, _aligned(end, kind.align)))
            end = _aligned(end, kind.align) + kind.size
        self.align = max(kind.align for kind in fields.values())
        self.size = _aligned(end, self.align)

    def load(self, wasm: Instance, at: int) -> dict[str, Any]:
        return {field: kind.load(wasm, at + offset) for field, kind, offset in self._fields}

    def store(self, wasm: Instance, at: int, value: dict[str, Any]) -> None:
        for field, kind, offset in self._fields:
            kind.store(wasm, at + offset, value[field])


class Option(Type):
    def __init__(self, some: Type) -> None:
        self._some, self.size, self.align = some, some.align + some.size, some.align

    def load(self, wasm: Instance, at: int) -> Any:
        return self._some.load(wasm, at + self.align) if BOOL.load(wasm, at) else None

    def store(self, wasm: Instance, at: int, value: Any) -> None:
        BOOL.store(wasm, at, value is not None)
        if value is not None:
            self._some.store(wasm, at + self.align, value)


class Result(Type):
    """`result<T, error>`. An error is its value, and is not raised."""

    def __init__(self, ok: Type | None = None) -> None:
        self._ok, self.align = ok, max(ok.align if ok else 1, 4)
        self.size = _aligned(self.align + max(ok.size if ok else 0, 12), self.align)

    def load(self, wasm: Instance, at: int) -> Any:
        payload = at + self.align
        if BOOL.load(wasm, at):
            return Error(CODES[U8.load(wasm, payload)], STRING.load(wasm, payload + 4))
        return self._ok.load(wasm, payload) if self._ok else None

    def store(self, wasm: Instance, at: int, value: Any) -> None:
        BOOL.store(wasm, at, isinstance(value, Error))
        if isinstance(value, Error):
            U8.store(wasm, at + self.align, CODES.index(value.code))
            STRING.store(wasm, at + self.align + 4, value.message)
        elif self._ok:
            self._ok.store(wasm, at + self.align, value)


def call(wasm: Instance, export: str, returns: Result | None, *given: tuple[Type, Any]) -> Any:
    """Calls an export. If this raises anything, the instance must not be used again."""
    at = wasm.run(export, *(half for kind, value in given for half in kind.flat(wasm, value)))
    if returns is None:
        return None
    value = returns.load(wasm, at)
    wasm.run(f"cabi_post_{export}", at)
    return value
