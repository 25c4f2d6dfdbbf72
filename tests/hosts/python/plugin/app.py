"""A plugin that draws IDs and numbers from its host. Its world is in tests/components/plugin/wit.

componentize-py --wit-path wit --world plugin componentize --stub-wasi app --output plugin.wasm
"""

import wit_world
from componentize_py_types import Err
from wit_world.imports.numbers import next_number
from wit_world.imports.sequence import next_value


class WitWorld(wit_world.WitWorld):
    def place_order(self, sequence: str, item: str) -> str:
        try:
            return f"order {next_value(sequence)}: {item}"
        except Err as error:
            raise Err(error.value.value) from None

    def receipt(self, sequence: str, order: str | None) -> str:
        try:
            return next_number(sequence, order)
        except Err as error:
            raise Err(error.value.value) from None
