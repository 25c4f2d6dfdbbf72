"""Takes the steps of conformance.txt: python driver.py STORE"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import seqmark


def settings(words: list[str]) -> dict[str, Any]:
    pairs = (word.split("=", 1) for word in words)
    return {
        name: int(text) if re.fullmatch(r"-?\d+", text) else text == "true" or text
        for name, text in pairs
    }


def described(found: seqmark.Sequence) -> str:
    return f"{found.name} {found.start} {found.step} {'none' if found.next is None else found.next}"


def step(ids: seqmark.Ids, verb: str, name: str, *rest: str) -> object:
    match verb:
        case "create":
            return described(ids.create(name, **settings([*rest])))
        case "ensure":
            return described(ids.create_if_missing(name, **settings([*rest])))
        case "alter":
            return described(ids.alter(name, **settings([*rest])))
        case "describe":
            return described(ids.describe(name))
        case "advance":
            return described(ids.advance(name, to=rest[0]))
        case "next":
            return ids.next(name)
        case "block":
            block = ids.next_block(name, int(rest[0]))
            return f"{block.start} {block.step} {len(block)}"
        case "number":
            return ids.next_number(name)
        case "issue":
            entry = ids.issue(name, key=rest[0], date=rest[1])
            return f"{entry.number} {entry.date}"
        case "void":
            return ids.void(name, rest[0], reason=rest[1]).fate
        case "ledger":
            return " ".join(f"{line.number}:{line.fate}:{line.key}" for line in ids.ledger(name))
        case "totals":
            totals = ids.ledger_totals(name, since=rest[0], until=rest[1])
            return f"{totals['issued']} issued, {totals['voided']} voided"
        case "crowd":
            with ThreadPoolExecutor(4) as threads:
                drawn = threads.map(lambda _: {ids.next(name) for _ in range(int(rest[0]))}, "1234")
                return len(set[int]().union(*drawn))
        case "drop":
            ids.drop_all()
            return "dropped"
    raise ValueError(verb)


store = sys.argv[1]
with seqmark.open_forgetful_for_tests() if store == "forgetful" else seqmark.open(store) as opened:
    for given in sys.stdin:
        try:
            print(step(opened, *given.split()), flush=True)
        except seqmark.Error as error:
            print(error, file=sys.stderr)
            print("error", error.code, flush=True)
