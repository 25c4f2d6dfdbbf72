"""Why a call failed."""

from typing import Literal, get_args

Code = Literal[
    "not-found",
    "already-exists",
    "exhausted",
    "would-reissue",
    "invalid",
    "denied",
    "unavailable",
    "store-rewound",
    "other",
]

#: In the order of the WIT's cases.
CODES: tuple[Code, ...] = get_args(Code)


class Error(Exception):
    """Every failure. `code` is for programs, and the text for people."""

    def __init__(self, code: Code, message: str) -> None:
        # Both, so that it can be pickled on its way back from a worker process.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
