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
    #: The month and day on which a fiscal year starts, such as "04-01".
    year_starts: str
    ledger: bool
    #: A ledger refuses dates up to the end of this year, month or day. "none" opens them.
    closed_through: str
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
    year_starts: str
    ledger: bool
    closed_through: str | None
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
_LEFT_OUT = {
    "paused": False,
    "format": None,
    "reset": "never",
    "time_zone": "UTC",
    "year_starts": "01-01",
    "ledger": False,
    "closed_through": None,
}


def read_sequence(json: dict[str, Any]) -> Sequence:
    wide = {member: int(json[member]) for member in _WIDE if json[member] is not None}
    # A server of release 1.1.0 has the true kind only in `layout`.
    kind = json.get("layout", json["kind"]).partition(":")[0]
    members = {**_LEFT_OUT, "notes": [], **json, **wide, "kind": kind}
    return Sequence(**{field: members[field] for field in Sequence.__dataclass_fields__})
