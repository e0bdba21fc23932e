"""Which rules each game of a batch is played under."""

import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.encoding.rule_features import rule_features
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Array, checks

#: Different rules in one batch.
MAX_RULES = 65_536
#: What a batch takes as its rules: the same for all games, or a list.
RulesOrList: TypeAlias = Rules | Sequence[Rules] | None


class BatchRules:
    """Row i begins with the entry `i % len(listed)`. Rule keywords apply to every entry."""

    def __init__(self, rules: RulesOrList, count: int, **fields: object) -> None:
        is_list = isinstance(rules, list | tuple)
        entries: Any = rules if is_list else [rules]
        if not entries or (is_list and any(each is None for each in entries)):
            raise ValueError(f"a list of rules needs at least one entry, and no None, not {checks.shown(rules)}")
        listed = [as_rules(each, **fields) for each in entries]
        numbers: dict[Rules, int] = {}
        indices = np.array([numbers.setdefault(each, len(numbers)) for each in listed])
        if len(numbers) > MAX_RULES:
            raise ValueError(f"rules: a batch holds at most {MAX_RULES:,} different ones, not {len(numbers):,}")
        self._fill(tuple(numbers), indices, count, is_list)

    def _fill(self, distinct: tuple[Rules, ...], indices: Array, count: int, is_list: bool) -> None:
        #: The different rules, and for each entry its index in them.
        self.distinct, self.distinct_index, self.is_mixed = distinct, indices, len(distinct) > 1
        self.listed: tuple[Rules, ...] = tuple(self.by_entry(np.array(distinct, object)).tolist())
        #: As an env shows them: in the form in which they were given.
        self.given: Any = self.listed if is_list else self.listed[0]
        #: For each row, its index in `listed`.
        self.entry = np.arange(count, dtype=np.int32) % len(self.listed)
        #: The numbers of seats that occur, ascending, the largest of them, and each entry's.
        self.sizes = sorted({each.num_players for each in self.distinct})
        self.most_seats, self.seats = self.sizes[-1], self.by_entry([each.num_players for each in self.distinct])

    def of_rows(self, rows: Array) -> "BatchRules":
        """For a batch of copies of these rows. Its largest table stays, so that arrays by seat keep their shape."""
        if not self.is_mixed:
            return BatchRules(self.given, len(rows))
        entries = self.entry[rows]
        if self.seats[entries].max() < self.most_seats:
            entries = np.append(entries, self.seats.argmax())
        indices, taken = self.distinct_index[entries], object.__new__(BatchRules)
        is_used = np.bincount(indices) > 0
        taken._fill(tuple(itertools.compress(self.distinct, is_used)), (is_used.cumsum() - 1)[indices], len(rows), True)
        return taken

    def __getitem__(self, row: int | np.integer) -> Rules:
        return self.listed[int(self.entry[row])]

    def by_entry(self, values: object) -> Array:
        """From a value for each of the `distinct` rules, an array with one for each entry."""
        return np.asarray(np.asarray(values)[self.distinct_index])

    def seats_in(self, rows: Array) -> int | Array:
        """The number of seats in each of these rows, or one int if all tables are of one size."""
        return self.most_seats if len(self.sizes) == 1 else self.seats[self.entry[rows]]

    def features_in(self, rows: Array) -> Array:
        """(rows, RULES_SIZE)"""
        return self.features.take(self.entry[rows], axis=0)

    @functools.cached_property
    def features(self) -> Array:
        """(entries, RULES_SIZE)"""
        return self.by_entry([rule_features(each) for each in self.distinct])

    @functools.cached_property
    def as_json(self) -> bytes:
        """A list of each entry's fields that are not at their defaults."""
        defaults = Rules()
        texts = [json.dumps(each.differences(defaults), separators=(",", ":")) for each in self.distinct]
        return f"[{','.join(self.by_entry(np.array(texts, object)))}]".encode()
