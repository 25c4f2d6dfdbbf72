"""A program written against the Python package 2.0.0. It must pass as it is.

Its argument is a server's URL.
"""

import asyncio
import datetime
import sys

import seqmark


def use(ids):
    ids.create("bills", format="{end-yy}/{n}", ledger=True, reset="yearly", year_starts="04-01")
    entry = ids.issue("bills", key="a", date="2025-03-31")
    assert (entry.number, entry.date, entry.note) == ("25/1", datetime.date(2025, 3, 31), None)
    assert ids.issue("bills", key="b", date=datetime.date(2025, 4, 1)).number == "26/1"
    assert [line.key for line in ids.ledger("bills", period="2025-04")] == ["b"]
    ids.create("visits", block_size=1)
    assert asyncio.run(seqmark.AsyncIds(ids).next("visits")) == 1


async def draw(store):
    async with await seqmark.open_async(store) as ids:
        return await ids.next("visits")


with seqmark.open_forgetful_for_tests() as in_memory:
    use(in_memory)
with seqmark.open("new.db", create=True) as from_file:
    use(from_file)
assert asyncio.run(draw("new.db")) > 1
print("passed on a file")
with seqmark.open(sys.argv[1]) as from_server:
    use(from_server)
print("passed on a server")
