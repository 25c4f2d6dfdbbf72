"""A sequence and its settings, as the API's JSON has them."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict


class Settings(TypedDict, total=False):
    """What is left out takes its default, or stays as it is."""

    kind: Literal["plain", "time"]
    epoch: int
    datacenter: int
    worker: int
    start: int
    step: int
    min: int
    max: int
    cycle: bool
    block_size: int | Literal["auto"]
    warn_at: int | None
    description: str
    paused: bool
    allow_reuse: bool


@dataclass(frozen=True)
class Sequence:
    """A sequence as its store has it."""

    name: str
    kind: str
    start: int
    step: int
    min: int
    max: int
    cycle: bool
    block_size: int | Literal["auto"]
    warn_at: int | None
    description: str
    paused: bool
    #: The last ID reserved.
    tidemark: int | None
    #: The first ID of the next block. None if the sequence is exhausted.
    next: int | None
    left: int
    #: If the store was rewound, the furthest ID known to be reserved.
    rewound: int | None
    warning: str | None
    #: Sentences that the operator should read.
    notes: list[str]


@dataclass(frozen=True)
class Recovered:
    """How many sequences were moved on, and what no margin covers."""

    moved: int
    notes: list[str]


_WIDE = ("start", "step", "min", "max", "warn_at", "tidemark", "next", "left", "rewound")


def read_sequence(json: dict[str, Any]) -> Sequence:
    wide = {member: int(json[member]) for member in _WIDE if json[member] is not None}
    members = {"paused": False, "notes": [], **json, **wide}
    return Sequence(**{field: members[field] for field in Sequence.__dataclass_fields__})
