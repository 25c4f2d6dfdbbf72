"""Unique 64-bit IDs. A crash can leave a gap, but never repeats an ID.

ids = seqmark.open()
ids.create_if_missing("orders", start=100)
ids.next("orders")
"""

from ._async import AsyncIds, open_async
from ._error import Code, Error
from ._ids import Ids, open, open_forgetful_for_tests
from ._ledger import Entry, LedgerLine
from ._sequence import Recovered, Sequence, Settings, Skip

__all__ = [
    "AsyncIds",
    "Code",
    "Entry",
    "Error",
    "Ids",
    "LedgerLine",
    "Recovered",
    "Sequence",
    "Settings",
    "Skip",
    "open",
    "open_async",
    "open_forgetful_for_tests",
]
