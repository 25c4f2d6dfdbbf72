"""What a ledger says, as the API's JSON has it."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args
from urllib.parse import urlencode

Fate: TypeAlias = Literal["issued", "voided", "skipped", "earlier", "in-doubt", "missing"]
#: A year, a month or a day: 2030, "2030-12" or "2030-12-31".
Dates: TypeAlias = int | str | datetime.date


@dataclass(frozen=True)
class Entry:
    """What a ledger has for a key."""

    number: str
    #: The date that the key was first given with, or else the day on which it was issued.
    date: datetime.date
    #: A sentence that says so, if that is not the date that you have just given.
    note: str | None


@dataclass(frozen=True)
class LedgerLine:
    """One number of a ledger, or a run of them that have no entries."""

    fate: Fate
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
    #: The document's date.
    date: datetime.date | None


def read_entry(json: dict[str, Any]) -> Entry:
    return Entry(json["number"], datetime.date.fromisoformat(json["date"]), json.get("note"))


def read_line(json: dict[str, Any]) -> LedgerLine:
    date = json.get("date") and datetime.date.fromisoformat(json["date"])
    members = {**json, "count": int(json["count"]), "date": date}
    return LedgerLine(**{field: members[field] for field in LedgerLine.__dataclass_fields__})


def read_totals(json: dict[str, Any]) -> dict[Fate, int]:
    return {fate: int(json["totals"].get(fate, 0)) for fate in get_args(Fate)}


def document(key: str | None, date: str | datetime.date | None) -> dict[str, object]:
    return {"key": key} if date is None else {"key": key, "date": str(date)}


def listing(period: Dates | None, since: Dates | None, until: Dates | None, **more: object) -> str:
    query = {"period": period, "from": since, "to": until, **more}
    given = {name: value for name, value in query.items() if value is not None}
    return f"ledger?{urlencode(given)}"
