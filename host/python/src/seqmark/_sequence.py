"""A sequence and its settings, as the API's JSON has them."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict


class Settings(TypedDict, total=False):
    """What is left out takes its default, or stays as it is."""

    kind: Literal["plain", "time", "scattered"]
    bits: Literal[63, 53]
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
    format: str
    reset: Literal["never", "yearly", "monthly", "daily"]
    time_zone: str
    ledger: bool
    #: The columns that get its IDs, each with a `url` and a `column`.
    feeds: list[dict[str, str]]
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
    format: str | None
    reset: str
    time_zone: str
    ledger: bool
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
class LedgerLine:
    """One number of a ledger, or a run of them that have no entries."""

    fate: Literal["issued", "voided", "skipped", "earlier", "in-doubt", "missing"]
    number: str
    #: The last of a run.
    last: str | None
    count: int
    key: str | None
    #: In RFC 3339.
    at: str | None
    actor: str | None
    reason: str | None
    voided_at: str | None
    voided_by: str | None


@dataclass(frozen=True)
class Skip:
    """What a recovery would do to one sequence: its margin, and its next ID or number."""

    name: str
    margin: str | None
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Recovered:
    """How many sequences were moved on, and what no margin covers."""

    moved: int
    notes: list[str]
    #: Empty, except after a dry run.
    sequences: list[Skip]


_WIDE = ("start", "step", "min", "max", "warn_at", "tidemark", "next", "left", "rewound")
_LEFT_OUT = {"paused": False, "format": None, "reset": "never", "time_zone": "UTC", "ledger": False}


def read_sequence(json: dict[str, Any]) -> Sequence:
    wide = {member: int(json[member]) for member in _WIDE if json[member] is not None}
    # A server of release 1.1.0 has the true kind only in `layout`.
    kind = json.get("layout", json["kind"]).partition(":")[0]
    members = {**_LEFT_OUT, "notes": [], **json, **wide, "kind": kind}
    return Sequence(**{field: members[field] for field in Sequence.__dataclass_fields__})


def read_line(json: dict[str, Any]) -> LedgerLine:
    members = {**json, "count": int(json["count"])}
    return LedgerLine(**{field: members[field] for field in LedgerLine.__dataclass_fields__})
