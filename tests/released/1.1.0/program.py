"""A program written against the Python package 1.1.0. It must pass as it is.

Its argument is a server's URL.
"""

import sys

import seqmark


def refusal(call, *arguments):
    try:
        call(*arguments)
    except seqmark.Error as error:
        return error.code


def use(ids):
    created = ids.create("orders", start=100, step=10, block_size=1, warn_at=9000)
    assert (created.name, created.next, created.tidemark) == ("orders", 100, None)
    assert refusal(ids.create, "orders") == "already-exists"
    assert ids.create_if_missing("orders").warn_at == 9000
    assert ids.next("orders") == 100
    assert list(ids.next_block("orders", 2)) == [110, 120]
    assert next(ids.iter("orders")) == 130

    assert ids.advance("orders", past=500).next == 510
    assert ids.alter("orders", paused=True).paused
    assert refusal(ids.next, "orders") == "denied"
    ids.alter("orders", paused=False)
    ids.delete("orders")
    assert refusal(ids.describe, "orders") == "not-found"
    assert ids.undelete("orders").next == 510
    assert ids.recover(5).moved == 1
    ids.drop_all()
    assert ids.next("orders") == 560
    assert ids.restart("orders", at=100, allow_reuse=True).next == 100

    ids.create("receipts", format="R-{n:3}", ledger=True)
    assert ids.next_number("receipts", key="a") == "R-001"
    assert ids.void("receipts", "R-001", reason="cancelled").fate == "voided"
    assert [(line.key, line.reason) for line in ids.ledger("receipts")] == [("a", "cancelled")]

    ids.create("pickups", kind="scattered", min=7, max=8)
    assert ids.next("pickups") + ids.next("pickups") == 15
    assert [sequence.kind for sequence in ids.list()] == ["plain", "scattered", "plain"]


with seqmark.open("ids.db") as from_file:
    use(from_file)
print("passed on a file")
with seqmark.open(sys.argv[1], timeout=30) as from_server:
    use(from_server)
print("passed on a server")
