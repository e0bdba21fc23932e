"""How games lie in memory for vector code: in blocks of `WIDTH` games, in which each number is one vector."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bonny_env.array_rules.games import GameRules, Games, flat, nested, rule_arrays
from bonny_env.batch_rules import BatchRules
from bonny_env.compiler import WIDTH, Lanes, Memory, store_rows
from bonny_env.components import Phase
from bonny_env.encoding.layout import record_type
from bonny_env.engine.record.state import BY_SEAT, STATE
from bonny_env.rules import SWITCHES
from bonny_env.support import Array, aligned

#: A block of games has these fields of a record. The rules lie in blocks of their own, since they never change.
FIELDS = Games._fields[1:]
#: These are stored as bytes, since a Numba record can hold no array of bools.
_MASKS = ("card_played", *SWITCHES)


@functools.cache
def block_type(seats: int) -> np.dtype[Any]:
    shapes = {name: (seats, *STATE[name].shape[1:]) if name in BY_SEAT else STATE[name].shape for name in FIELDS}
    return record_type([(name, f"u{STATE[name].base.itemsize}", (*shapes[name], WIDTH)) for name in FIELDS])


def new_blocks(games: int, seats: int) -> Array:
    """Their games are over, so that the lanes beyond the last game never move."""
    blocks = aligned((-(-games // WIDTH),), block_type(seats))
    blocks.view(np.uint8)[:] = 0
    blocks["phase"] = Phase.OVER
    return blocks


def rule_blocks(rules: BatchRules) -> Array:
    """One for each block of games, or a single one for them all."""
    count = -(-len(rules.entry) // WIDTH) if rules.is_mixed else 1
    arrays = rule_arrays(rules.distinct)
    indices = np.resize(rules.distinct_index[rules.entry[: count * WIDTH]], (count, WIDTH))
    blocks = aligned(
        (count,), record_type([(name, f"u{a.itemsize}", (*a.shape[:-1], WIDTH)) for name, a in arrays.items()])
    )
    for name, array in arrays.items():
        blocks[name] = np.moveaxis(array[..., indices], -2, 0)
    return blocks


class Block:
    """Reads and writes a block in traced code: all its games, or the one in a lane."""

    def __init__(self, memory: Memory, lane: Any = None) -> None:
        self._memory, self._lane = memory, lane

    def read(self, name: str) -> Any:
        field, count = self._memory.dtype[name], WIDTH if self._lane is None else 1
        vectors = np.empty(field.shape[:-1], object)
        vectors.flat[:] = [memory.load(offset, field.base, count) for memory, offset in self._places(name)]
        return (
            nested(vectors, vectors.ndim)
            if vectors.ndim
            else vectors[()].astype(bool if name in _MASKS else field.base)
        )

    def write(self, name: str, value: Any) -> None:
        for (memory, offset), vector in zip(self._places(name), flat(value), strict=True):
            memory.store(offset, vector)

    def rules(self) -> GameRules:
        return GameRules(*map(self.read, GameRules._fields))

    def games(self, rules: "Block") -> Games:
        return Games(rules.rules(), *map(self.read, FIELDS))

    def set_games(self, games: Games) -> None:
        for name in FIELDS:
            self.write(name, getattr(games, name))

    def copy_to(self, record: Memory) -> None:
        """For a lane."""
        for name in FIELDS:
            for offset, number in zip(_offsets(record, name), flat(self.read(name)), strict=False):
                record.store(offset, number)

    def copy_all_to(self, records: Memory, count: Any) -> None:
        """The same for the first `count` lanes, by transposing. The records' other bytes stay."""
        columns: list[Lanes | None] = [None] * records.dtype.itemsize
        for name in FIELDS:
            for offset, number in zip(_offsets(records, name), flat(self.read(name)), strict=False):
                for index in range(number.dtype.itemsize):  # lowest first, as every supported processor has them
                    columns[offset + index] = (number >> 8 * index if index else number).astype(np.uint8)
        store_rows(columns, records, count)

    def copy_from(self, record: Memory) -> None:
        """For a lane."""
        for name in FIELDS:
            for source, (memory, offset) in zip(_offsets(record, name), self._places(name), strict=False):
                memory.store(offset, record.load(source, self._memory.dtype[name].base, 1))

    def _places(self, name: str) -> Iterator[tuple[Memory, int]]:
        size = self._memory.dtype[name].base.itemsize
        memory = self._memory if self._lane is None else self._memory.after(self._lane, size)
        return ((memory, offset) for offset in _offsets(self._memory, name)[::WIDTH])


def _offsets(record: Memory, name: str) -> range:
    """Of each number in a field."""
    fields: Any = record.dtype.fields
    field, start, *_ = fields[name]
    return range(start, start + math.prod(field.shape) * field.base.itemsize, field.base.itemsize)
