"""A distribution over rules: what a training run draws its games from, and what its policy has then seen."""

import dataclasses
import itertools
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from bonny_env.components import NUM_FACES, SIDES, SIDES_PER_DIE, Colour, Face
from bonny_env.errors import RulesMismatchWarning
from bonny_env.rules import FIELD_NAMES, MAX_COPIES, Rules, as_die, as_rules
from bonny_env.support import Check, FrozenDict, checks, whole

#: Entries in one list.
MAX_ENTRIES = 1000
#: A policy cannot see the other two fields, so no value of theirs is outside a range.
SEEN_FIELDS = tuple(name for name in FIELD_NAMES if name not in ("max_turns", "first_player"))
Seed: TypeAlias = int | Sequence[int] | np.random.Generator | None
_SPAN = re.compile(r"\s*(\d{1,7})\s*\.\.\s*(\d{1,7})\s*")
_TABLES = {"deck": "card", "sides": "colour"}
_CHECKS: dict[str, Check] = {field.name: field.metadata["check"] for field in dataclasses.fields(Rules)} | {
    "first_player": whole(0, 4)
}
_PRINTED = {colour.word: SIDES[colour] for colour in Colour}
#: What "playable" stands for: the 31 dice with one to three skulls and at least one coin.
_PLAYABLE = [
    die
    for die in itertools.product(range(SIDES_PER_DIE), repeat=NUM_FACES)
    if sum(die) == SIDES_PER_DIE and 1 <= die[Face.SKULL] <= 3 and die[Face.COIN]
]
#: Draws in a row that may be impossible or held out.
_MOST_TRIES = 1000


def as_vary(vary: object) -> FrozenDict:
    """Checked and frozen: for each field of `Rules` that it names, a tuple of entries.

    An entry is a value, or a span of whole numbers such as "5..40". For `deck` and `sides` it is a table, with such
    entries for each card or colour. A die is four counts, or else how many sides of the printed die are changed.
    "playable" is short for the list of all dice with one to three skulls and at least one coin.
    """
    with checks.errors_about("vary"):
        given = checks.known_keys("rule", vary, FIELD_NAMES)
        return FrozenDict((name, _entries(name, given[name], _check_of(name))) for name in FIELD_NAMES if name in given)


def listed_rules(name: str, value: object, most: int) -> tuple[Rules, ...]:
    """From a list of at most so many `Rules`, or of their changes from the defaults."""
    if not isinstance(value, list | tuple) or not all(isinstance(each, Rules | Mapping) for each in value):
        raise ValueError(f"{name} must be a list of rules, not {checks.shown(value)}")
    if len(value) > most:
        raise ValueError(f"{name} may list at most {most:,} rules")
    with checks.errors_about(name):
        return tuple(map(as_rules, value))


def plain(value: object) -> Any:
    """What `as_vary` gives, as JSON values."""
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, tuple) else value


class RuleRange:
    """Draws rules: the `rules`, with each field in `vary` drawn on its own, or else those of a plain list.

    For each field, one of its entries is drawn with equal chances, so repeat an entry to make it more likely.
    Impossible combinations are drawn again. `rules in range` says whether they lie in it. Those in `hold_out` do, but
    are never drawn. A field has up to 1,000 entries, each of which is one of these:

    - It is a value, as in `skulls_card = ["both", "die"]`, or `--vary skulls_card=both,die`.
    - It is a span of whole numbers, as in `target_coins = ["5..40", 20]`, or `--vary target_coins=5..40,20`.
    - For `deck`, it is a table with entries for some cards, as in `deck = [{}, {coin = "0..15"}]`, or `--vary
      deck.coin=0..15`. The empty table is the unchanged deck.
    - For `sides`, it is a table with entries for some colours, as in `sides = {red = [[1, 1, 1, 3], [2, 1, 1, 2]]}`, or
      `--vary sides.red=1/1/1/3,2/1/1/2`. A list of exactly four numbers is one die.
    - For a colour, it is a number of sides of the printed die that each get another face, as in `--vary
      sides.red=0..2`.
    - For a colour, it is "playable": any of the 31 dice with one to three skulls and at least one coin.
    """

    #: This is the list that `of_list` was given, unless all its entries are equal.
    rule_sets: tuple[Rules, ...] = ()

    def __init__(
        self, rules: Rules, vary: Mapping[str, object] | None = None, hold_out: Collection[Rules] = ()
    ) -> None:
        given = as_vary({} if vary is None else vary)
        tables = {
            name: [{key: [value] for key, value in getattr(rules, name).items()} | each for each in entries]
            for name, entries in given.items()
            if name in _TABLES
        }
        #: This has each varied field's entries. Its tables name every card and every colour.
        self.vary = as_vary(given | tables)
        #: These rules are never drawn.
        self.hold_out = tuple(hold_out)
        #: These stand for the range where one game is needed, and so are moved into it.
        self.rules = rules
        outside = [name for name, entries in self.vary.items() if not _holds(entries, getattr(rules, name), name)]
        try:
            self.rules = dataclasses.replace(rules, **{name: _pick(self.vary[name], None) for name in outside})
        except ValueError:
            self.rules = self._drawn(np.random.default_rng(0), ())

    @classmethod
    def of_list(cls, rule_sets: Iterable[Rules], rules: Rules | None = None) -> "RuleRange":
        """Draw exactly these rules, with equal chances. `rules` stand for all if listed, and else the first does."""
        listed = tuple(map(as_rules, rule_sets))
        if not listed:
            raise ValueError("a list of rules needs at least one entry")
        rule_range = cls(rules if rules is not None and rules in listed else listed[0])
        if len(set(listed)) > 1:
            rule_range.rule_sets = listed
        return rule_range

    @property
    def is_varied(self) -> bool:
        """This says whether it is more than its `rules`. A network that learns it then reads `rule_features`."""
        return bool(self.vary or self.rule_sets)

    def __contains__(self, rules: Rules) -> bool:
        return not self.outside(rules)

    def outside(self, rules: Rules) -> list[str]:
        """Return the fields in which these rules leave the range, or differ from the nearest entry of its list."""

        def is_inside(name: str, base: Rules) -> bool:
            value = getattr(rules, name)
            return _holds(self.vary[name], value, name) if name in self.vary else value == getattr(base, name)

        bases = self.rule_sets or (self.rules,)
        return min(([name for name in SEEN_FIELDS if not is_inside(name, base)] for base in bases), key=len)

    def warn_if_outside(self, name: str, rules: Rules) -> None:
        """Internal: with a `RulesMismatchWarning`, for the policy of this name that was made for the range."""
        if self.is_varied:
            outside = self.outside(rules)
            lacking = [f"{key} {value}" for key, value in rules.to_dict().items() if key in outside]
            changes = f"its range lacks {'; '.join(lacking)}" if lacking else ""
        else:
            now = rules.to_flat_dict()
            then = self.rules.to_flat_dict().items()
            changes = "; ".join(f"{key} {value}, and not {now[key]}" for key, value in then if value != now[key])
        if changes:
            warnings.warn(f"{name} was made for other rules: {changes}", RulesMismatchWarning, stacklevel=1)

    def draw(self, count: int, seed: Seed = None, hold_out: Collection[Rules] = ()) -> list[Rules]:
        """Draw that many rules, none of which is held out here or by the range. `seed` is for NumPy's `default_rng`."""
        for rules in (*self.hold_out, *hold_out):
            self._refuse_if_outside(rules)
        rng = np.random.default_rng(seed)
        held_out = frozenset(map(_seen, (*self.hold_out, *hold_out)))
        return [self._drawn(rng, held_out) for _ in range(checks.whole_number("count", count, 0, 10**6))]

    def for_env(self, count: int, seed: Seed) -> Rules | list[Rules]:
        """Internal: the `rules` if there are no others, or else that many draws, or the whole list."""
        if self.rule_sets:
            return list(self.rule_sets)
        return self.draw(count, seed) if self.is_varied else self.rules

    def refuse_impossible_values(self) -> None:
        """Internal: raise `ValueError` if `vary` lists a value that no game can have, given the other rules."""
        for name, entries in self.vary.items():
            for entry in entries:
                for end in (_values(entry)[0], _values(entry)[-1]):  # what is impossible lies at the ends of a span
                    with checks.errors_about(f"vary lists {name} {checks.shown(plain(end))}, which is never drawn"):
                        self._drawn(np.random.default_rng(0), (), {name: (end,)})

    def refuse_replacing(self, rules: Rules, names: Collection[str]) -> None:
        """Internal: raise `ValueError` if one of these fields of its first rules had to give way to the range."""
        if names and not self.vary and rules != self.rules:
            raise ValueError(
                f"the rules {rules.differences(Rules())} would have no effect, since rule_sets does not list them: "
                "leave them out, or give one whole entry of the list"
            )
        for name in (name for name in names if getattr(rules, name) != getattr(self.rules, name)):
            value = rules.to_dict()[name]
            raise ValueError(
                f"{name} {value} would have no effect, since vary never gives it: add it there, or drop it"
            )

    def _refuse_if_outside(self, rules: Rules) -> None:
        outside = self.outside(rules)
        if fixed := [name for name in outside if name not in self.vary]:
            wanted = {name: self.rules.to_dict()[name] for name in fixed}
            raise ValueError(f"hold_out: {rules.differences(Rules())} would hold nothing out: add {wanted} to it")
        if outside:
            lacking = {name: rules.to_dict()[name] for name in outside}
            raise ValueError(
                f"hold_out: {rules.differences(Rules())} would hold nothing out, since vary never gives {lacking}. "
                "An entry is one exact game, and has the default for each rule that it leaves out"
            )

    def _drawn(
        self, rng: np.random.Generator, held_out: Collection[object], only: Mapping[str, object] | None = None
    ) -> Rules:
        """`only` replaces the entries of some fields."""
        vary = {**self.vary, **(only or {})}
        for _ in range(_MOST_TRIES):
            base = self.rule_sets[rng.integers(len(self.rule_sets))] if self.rule_sets else self.rules
            try:
                rules = dataclasses.replace(base, **{name: _pick(each, rng) for name, each in vary.items()})
            except ValueError as error:
                reason = str(error)
                continue
            if _seen(rules) not in held_out:
                return rules
            reason = "they are in hold_out"
        raise ValueError(reason if only else f"vary: all rules that it gives are impossible, or nearly all: {reason}")

    @property
    def table_sizes(self) -> list[int]:
        """These are the numbers of players in the range, in rising order."""
        entries = self.vary.get("num_players", [each.num_players for each in (self.rules, *self.rule_sets)])
        return sorted({size for entry in entries for size in _values(entry)})

    def __eq__(self, other: object) -> bool:
        """What is held out changes no range."""
        return isinstance(other, RuleRange) and vars(self) | {"hold_out": ()} == vars(other) | {"hold_out": ()}

    def __hash__(self) -> int:
        return hash((self.rules, self.vary))

    def __repr__(self) -> str:
        if self.rule_sets:
            return f"RuleRange.of_list({list(self.rule_sets)})"
        return f"RuleRange({self.rules!r}, {plain(self.vary)})"


def _check_of(name: str) -> Check:
    if name not in _TABLES:
        return _CHECKS[name]

    def table(key: str, given: object) -> FrozenDict:
        names = getattr(Rules(), name)
        check = whole(0, MAX_COPIES) if name == "deck" else _die_or_changes
        if not isinstance(given, Mapping):
            raise ValueError(f"{key} takes a table with entries for each {_TABLES[name]}, such as {key}.{[*names][-1]}")
        with checks.errors_about(key):
            parts = checks.known_keys(_TABLES[name], given, names)
        return FrozenDict((each, _entries(f"{key}.{each}", parts[each], check)) for each in names if each in parts)

    return table


def _die_or_changes(key: str, value: object) -> object:
    return as_die(key, value) if isinstance(value, list | tuple) else checks.whole_number(key, value, 0, SIDES_PER_DIE)


def _entries(key: str, given: object, check: Check) -> tuple[object, ...]:
    """One entry stands for a list of it, and so do the four counts of one die."""
    if isinstance(given, range) and given.step == 1:
        given = f"{given.start}..{given.stop - 1}"
    listed = given.tolist() if hasattr(given, "tolist") else given
    is_die = check is _die_or_changes and _is_die(listed)
    listed = listed if isinstance(listed, list | tuple | range) and not is_die else [listed]
    if check is _die_or_changes:
        listed = [die for each in listed for die in (_PLAYABLE if checks.spelled(each) == "playable" else [each])]
    if not 1 <= len(listed) <= MAX_ENTRIES:
        raise ValueError(f"{key} needs 1 to {MAX_ENTRIES:,} entries, not {len(listed):,}")
    return tuple(_entry(key, each, check) for each in listed)


def _is_die(numbers: Any) -> bool:
    is_four = isinstance(numbers, list | tuple) and len(numbers) == NUM_FACES
    return is_four and all(isinstance(each, int) for each in numbers)


def _entry(key: str, given: object, check: Check) -> object:
    if not (span := isinstance(given, str) and _SPAN.fullmatch(given)):
        if isinstance(given, str) and re.fullmatch(r"\d+-\d+", given):
            raise ValueError(f"{key}: write a span with two dots, as {checks.shown(given.replace('-', '..'))}")
        return check(key, given)
    low, high = (check(key, int(end)) for end in span.groups())
    if low > high:
        raise ValueError(f"{key}: a span goes from its lowest number to its highest, not {given!r}")
    return f"{low}..{high}"


def _values(entry: object) -> Any:
    if isinstance(entry, str) and ".." in entry:
        low, high = entry.split("..")
        return range(int(low), int(high) + 1)
    return (entry,)


def _seen(rules: Rules) -> tuple[object, ...]:
    return tuple(getattr(rules, name) for name in SEEN_FIELDS)


def _pick(entries: tuple[object, ...], rng: np.random.Generator | None, key: str = "") -> Any:
    """Without a generator, the first value."""
    values = _values(entries[int(rng.random() * len(entries)) if rng else 0])
    value = values[int(rng.random() * len(values)) if rng else 0]
    if isinstance(value, Mapping):
        return {name: _pick(each, rng, name) for name, each in value.items()}
    if key in _PRINTED and isinstance(value, int):
        return _changed(_PRINTED[key], value, rng or np.random.default_rng(0))
    return value


def _changed(die: tuple[int, ...], count: int, rng: np.random.Generator) -> tuple[int, ...]:
    """That many of its sides each get one of the other three faces."""
    if not count:
        return die
    faces = rng.permutation(np.repeat(np.arange(NUM_FACES), die))
    faces[:count] += rng.integers(1, NUM_FACES, count)
    return tuple(np.bincount(faces % NUM_FACES, minlength=NUM_FACES).tolist())


def _holds(entries: tuple[Any, ...], value: Any, key: str) -> bool:
    def holds(entry: Any) -> bool:
        if isinstance(entry, Mapping):
            return all(_holds(each, value[name], name) for name, each in entry.items())
        if key in _PRINTED and not isinstance(entry, tuple):
            changed = sum(max(0, new - old) for new, old in zip(value, _PRINTED[key], strict=True))
            most = max(_values(entry))
            return changed in _values(entry) or (changed < most and most > 1)  # two changes can undo each other
        return value in _values(entry)

    return any(map(holds, entries))
