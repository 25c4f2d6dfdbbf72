"""What a file and a server have in common."""

import json
from typing import Protocol

from ._holder import Reservation, Wanted


class Store(Protocol):
    def call(self, action: str, name: str, body: str) -> str:
        """The WIT's `api.call`. Any thread can make it."""

    def disconnect(self) -> None:
        """Lets go of the connections that it keeps."""


def reserve(store: Store, wanted: Wanted, purpose: str) -> Reservation:
    request = wanted["request"]
    body = json.dumps({member: request[member] for member in ("need", "want", "seen")})
    reply = json.loads(store.call(f"reserve?purpose={purpose}", request["name"], body))
    return {**reply, "block": {member: int(value) for member, value in reply["block"].items()}}
