"""A policy with memory: `heuristic`, but it counts cards, and aims where it is least likely to be forbidden.

A rival that answers an attack with `PASS` probably holds no `forbidden`, and a card stolen from you is known.
"""

import numpy as np

import bonny_agents
from bonny_env import Rules, actions, history, observation
from bonny_env.components import Card

FORBIDDEN_CARD = 4 + Card.FORBIDDEN  # as a chance outcome
#: Where each seat is counted from the viewer. `unseen` is how many of its cards could be `forbidden`.
MIND = np.dtype([("unseen", int, 5), ("known", int, 5), ("active", int), ("is_attack", bool)])


class CardCounter:
    name = "card counter"

    def __init__(self, rules: Rules) -> None:
        self.rules, self.heuristic = rules, bonny_agents.load("heuristic", rules)
        self.share = rules.deck["forbidden"] / max(sum(rules.deck.values()), 1)

    def initial_state(self, count: int) -> np.ndarray:
        return np.zeros(count, MIND)

    def act_from(
        self, state: np.ndarray, seen: np.ndarray, masks: np.ndarray, events: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        state = state.copy()
        for mind, news in zip(state, events, strict=True):
            for event in history.decode(news, 0, self.rules):
                notice(mind, event)
        chosen = self.heuristic.act(seen, masks, rng)

        # It bombs a leader as the heuristic does, but among rivals within a coin of the lead, the most open one.
        rivals = slice(1, self.rules.num_players)
        coins = np.rint(observation.fields(seen)["seats"]["coins"][:, rivals] * self.rules.target_coins)
        lands = (1 - self.share) ** state["unseen"][:, rivals] * (state["known"][:, rivals] == 0)
        is_close = coins >= np.maximum(coins.max(axis=1, keepdims=True) - 1, 1)
        best = (is_close * (lands + 1) + coins / 1000).argmax(axis=1)
        return np.where(masks[:, actions.bomb(1)], actions.bomb(1) + best, chosen), state


def notice(mind: np.void, event: history.Event) -> None:
    unseen, known, seat = mind["unseen"], mind["known"], event.seat
    if event.kind in ("deal", "draw"):
        unseen[seat] += 1
    elif event.kind == "theft":
        unseen[seat] += event.id is None
        known[seat] += event.id == FORBIDDEN_CARD
        if event.id in (None, FORBIDDEN_CARD):  # it may be the one that we knew of
            known[event.victim] = max(known[event.victim] - 1, 0)
    elif event.kind == "action":
        move, is_answer = actions.MOVES[event.id], mind["is_attack"] and seat != mind["active"]
        if move.kind == actions.Kind.PASS and is_answer:
            unseen[seat] = known[seat] = 0
        elif move.kind == actions.Kind.FORBIDDEN:
            known[seat] = max(known[seat] - 1, 0)
        else:
            mind["active"], mind["is_attack"] = seat, move.target is not None or move.card == Card.ROTATE


if __name__ == "__main__":
    print(bonny_agents.match(CardCounter, "heuristic", Rules(num_players=4), games=2000))
