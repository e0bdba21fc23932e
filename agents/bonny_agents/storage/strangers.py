"""The strangers: competent players with a habit, in a population to train with and one to test on."""

from typing import NamedTuple


class Habit(NamedTuple):
    #: The policy that makes every move that the habit does not decide.
    base: str
    #: Whom it bombs: a key of `AIM_WORDS`.
    aim: str = "leader"
    #: For a reckless or a timid `heuristic-v0`: what it takes a bust to be worth, in coins.
    bust: float | None = None

    def __str__(self) -> str:
        return self.in_short() + (" It spares a seat without coins, if another has any." if self.bust is None else "")

    def in_short(self) -> str:
        if self.bust is None:
            return AIM_WORDS[self.aim]
        return f"It rerolls {'boldly' if self.bust > 0 else 'timidly'}, as if a bust were worth {self.bust:g} coins."


AIM_WORDS = {
    "leader": "It bombs the richest seat.",
    "next": "It bombs the next seat.",
    "previous": "It bombs the seat before it.",
    "second": "It bombs the seat two places on.",
    "same": "It keeps bombing the seat that it bombed last.",
    "grudge": "It bombs the seat that bombed it last.",
    "long_grudge": "It bombs the seat that has bombed it most often.",
    "truce_previous": "It spares the seat before it until that one bombs it, and then bombs no other.",
    "truce_next": "It spares the next seat until that one bombs it, and then bombs no other.",
    "follow": "It bombs the seat that was bombed last.",
    "gang": "It bombs the seat that the others have bombed most often.",
}

_BOT, _OLD, _NEW, _OTHER = "heuristic-v0", "champion-v0", "champion-v1", "test-network-v0"
STRANGERS = {
    "train-leader-v0": Habit(_OLD, "leader"),
    "train-next-v0": Habit(_BOT, "next"),
    "train-previous-v0": Habit(_OLD, "previous"),
    "train-grudge-v0": Habit(_OLD, "grudge"),
    "train-grudge-bot-v0": Habit(_BOT, "grudge"),
    "train-truce-v0": Habit(_OLD, "truce_previous"),
    "train-truce-bot-v0": Habit(_BOT, "truce_next"),
    "train-follower-v0": Habit(_OLD, "follow"),
    "train-follower-bot-v0": Habit(_BOT, "follow"),
    "train-reckless-v0": Habit(_BOT, bust=1.5),
    "train-timid-v0": Habit(_BOT, bust=-4),
    "test-leader-v0": Habit(_NEW, "leader"),
    "test-second-v0": Habit(_NEW, "second"),
    "test-persistent-v0": Habit(_BOT, "same"),
    "test-grudge-v0": Habit(_NEW, "grudge"),
    "test-long-grudge-v0": Habit(_OTHER, "long_grudge"),
    "test-truce-v0": Habit(_NEW, "truce_next"),
    "test-follower-v0": Habit(_OTHER, "follow"),
    "test-gang-v0": Habit(_NEW, "gang"),
    "test-reckless-v0": Habit(_BOT, bust=2),
    "test-timid-v0": Habit(_BOT, bust=-1.25),
}

#: Each member's weight. Besides the strangers there are networks with whatever habits self-play has given them.
POPULATIONS = {
    "train-strangers-v0": {name: 1 for name in STRANGERS if name.startswith("train-")} | {_OLD: 1, _NEW: 1},
    "test-strangers-v0": {name: 1 for name in STRANGERS if name.startswith("test-")} | {_OTHER: 1},
}
