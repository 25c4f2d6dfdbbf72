"""One round of the benchmarks, in millions a second: python bench.py FILE"""

import sys
import time
import uuid
from collections.abc import Callable
from itertools import islice

import seqmark

ids = seqmark.open(sys.argv[1])


def rate(count: int, draw: Callable[[int], None]) -> float:
    began = time.perf_counter()
    draw(count)
    return count / (time.perf_counter() - began) / 1e6


def by_iterator(count: int) -> None:
    for _ in islice(ids.iter("orders"), count):
        pass


def by_name(count: int) -> None:
    for _ in range(count):
        ids.next("orders")


def uuids(count: int) -> None:
    for _ in range(count):
        uuid.uuid4()


ids.describe("orders")
print(rate(30_000_000, by_iterator), rate(5_000_000, by_name), rate(500_000, uuids))
