"""The rules again, in plain Python and in another shape, for the engine to be compared with.

A game is a generator. It yields a list of legal action ids or a dict of chance outcomes, and is
sent the choice. It shares no code with the engine, and spells out its own numbers.
"""

from collections import Counter
from itertools import combinations

COLOURS = ["green", "black", "red"]
FACES = ["coin", "card", "bomb", "skull"]
CARDS = ["coin", "swap_die", "skulls", "steal_card", "rotate", "swap_all", "forbidden"]


class Won(Exception):
    pass


class Model:
    def __init__(self, rules):
        self.rules, self.n = rules, rules.num_players
        self.coins = [rules.starting_coins] * self.n
        self.dice = [["green", "black", "black", "red"] for _ in range(self.n)]
        self.hands = [[] for _ in range(self.n)]
        self.deck = [card for card in CARDS for _ in range(rules.deck[card])]
        self.discard = []
        self.turn, self.winner = 0, None
        self.clear()

    def clear(self):
        self.faces, self.thrown, self.bombs, self.card_played = None, [], 0, False
        self.pending, self.shielded = None, []

    def position(self):
        plain = [
            "phase",
            "turn",
            "active",
            "to_act",
            "coins",
            "faces",
            "thrown",
            "bombs",
            "card_played",
            "pending",
            "winner",
        ]
        return {key: getattr(self, key) for key in plain} | {
            "dice": self.dice,
            "hands": [sorted(hand, key=CARDS.index) for hand in self.hands],
            "discard": sorted(self.discard, key=CARDS.index),
            "shielded": sorted(self.shielded),
        }

    def play(self):
        for seat in list(range(self.n)) * self.rules.starting_cards:
            yield from self.draw(seat)
        tied = list(range(self.n)) if self.rules.first_player is None else [self.rules.first_player]
        while len(tied) > 1:
            scores = {}
            for seat in tied:
                scores[seat] = 0
                for colour in self.dice[seat]:
                    scores[seat] += (yield from self.die(colour)) == "coin"
            tied = [seat for seat in tied if scores[seat] == max(scores.values())]
        self.active = tied[0]
        try:
            while True:
                yield from self.take_turn()
                self.clear()
                self.turn += 1
                if self.turn == self.rules.max_turns:
                    break
                self.active = (self.active + 1) % self.n
        except Won:
            self.clear()
            self.winner = self.active
        self.phase, self.to_act = "over", None
        yield []

    def ask(self, phase, legal, seat=None):
        self.phase, self.to_act = phase, self.active if seat is None else seat
        return (yield sorted(legal))

    def die(self, colour):
        return FACES[(yield {face: sides / 6 for face, sides in enumerate(self.rules.sides[colour]) if sides})]

    def pick(self, pile):
        card = CARDS[(yield {4 + CARDS.index(card): count / len(pile) for card, count in Counter(pile).items()}) - 4]
        pile.remove(card)
        return card

    def draw(self, seat):
        if not self.deck:
            self.deck, self.discard = self.discard, []
        if self.deck:
            self.hands[seat].append((yield from self.pick(self.deck)))

    def gain(self, coins):
        for _ in range(coins):
            self.coins[self.active] += 1
            if self.coins[self.active] == self.rules.target_coins:
                raise Won

    def spend(self, seat, card):
        self.hands[seat].remove(card)
        self.discard.append(card)

    def take_turn(self):
        while (action := (yield from self.ask("before_roll", [1, *self.card_plays()]))) != 1:
            yield from self.play_card(action)
        faces, slots = [None] * 4, [0, 1, 2, 3]
        while slots:
            for slot in slots:
                faces[slot] = yield from self.die(self.dice[self.active][slot])
            self.faces = faces
            if faces.count("skull") >= 3:
                break
            self.thrown = slots
            action = yield from self.ask("keep", [2, *self.rerolls()])
            self.thrown = []
            slots = [slot for slot in range(4) if (action - 2) & 2**slot]

        if faces.count("skull") < 3:
            yield from self.resolve()
        elif not (yield from self.bust()):
            return
        if not self.card_played and self.hands[self.active]:
            action = yield from self.ask("after_roll", [0, *self.card_plays()])
            if action:
                yield from self.play_card(action)

    def rerolls(self):
        thrown = set(self.thrown)
        skulls = {slot for slot in thrown if self.faces[slot] == "skull"}
        for size in (1, 2, 3, 4):
            for chosen in map(set, combinations(thrown - skulls, size)):
                if {
                    (True, False): len(thrown - chosen) >= 1,
                    (True, True): len(thrown - chosen) == max(1, len(skulls)),
                    (False, False): len(thrown - skulls - chosen) >= 1,
                    (False, True): len(thrown - skulls - chosen) == 1,
                }[self.rules.skull_counts_as_reserve, self.rules.reserve_exactly_one]:
                    yield 2 + sum(2**slot for slot in chosen)

    def bust(self):
        """Returns whether a card may follow."""
        free = self.rules.skulls_card_is_free
        may = "skulls" in self.hands[self.active] and (free or not self.card_played)
        if (yield from self.ask("bust", [0, 22] if may else [0])) == 0:
            self.coins[self.active] = max(0, self.coins[self.active] - 1)
            yield from self.draw(self.active)
            return self.rules.card_after_bust
        self.spend(self.active, "skulls")
        self.card_played = self.card_played or not free
        if self.rules.skulls_card in ("both", "coins"):
            self.gain(3)
        if self.rules.skulls_card in ("both", "die"):
            yield from self.resolve()
        return True

    def resolve(self):
        self.gain(self.faces.count("coin"))
        for _ in range(self.faces.count("card")):
            yield from self.draw(self.active)
        self.bombs = self.faces.count("bomb")
        while self.bombs:
            action = yield from self.ask("bomb", range(17, 16 + self.n))
            self.bombs -= 1
            target = (self.active + action - 16) % self.n
            if (yield from self.lands(action, [target])) and self.coins[target]:
                self.coins[target] -= 1
                self.gain(1)

    def card_plays(self):
        hand = [] if self.card_played else self.hands[self.active]
        plays = [21] * ("coin" in hand) + [28, 29] * ("rotate" in hand)
        for k in range(1, self.n):
            plays += [23 + k] * ("steal_card" in hand) + [29 + k] * ("swap_all" in hand)
            if "swap_die" in hand:
                for give in set(self.dice[self.active]):
                    for take in set(self.dice[(self.active + k) % self.n]):
                        plays.append(34 + 9 * (k - 1) + 3 * COLOURS.index(give) + COLOURS.index(take))
        return plays

    def lands(self, action, targets):
        self.pending, self.shielded, landed = action, [], True
        for seat in targets:
            if self.hands[seat] and (
                yield from self.ask("respond", [0, 23] if "forbidden" in self.hands[seat] else [0], seat)
            ):
                self.spend(seat, "forbidden")
                if action in (28, 29) and not self.rules.forbidden_stops_rotation:
                    self.shielded.append(seat)
                else:
                    landed = False
                    break
        self.spared, self.pending, self.shielded = self.shielded, None, []
        return landed

    def play_card(self, action):
        me, dice, self.card_played = self.active, self.dice, True
        if action == 21:
            self.spend(me, "coin")
            self.gain(1)
        elif action <= 27:
            self.spend(me, "steal_card")
            target = (me + action - 23) % self.n
            if (yield from self.lands(action, [target])) and self.hands[target]:
                self.hands[me].append((yield from self.pick(self.hands[target])))
        elif action <= 29:
            self.spend(me, "rotate")
            if (yield from self.lands(action, [(me + k) % self.n for k in range(1, self.n)])):
                ring, before = [seat for seat in range(self.n) if seat not in self.spared], list(dice)
                for place, seat in enumerate(ring):
                    dice[ring[(place + (1 if action == 28 else -1)) % len(ring)]] = before[seat]
        elif action <= 33:
            self.spend(me, "swap_all")
            target = (me + action - 29) % self.n
            if (yield from self.lands(action, [target])):
                dice[me], dice[target] = dice[target], dice[me]
        else:
            self.spend(me, "swap_die")
            k, colours = divmod(action - 34, 9)
            target, give, take = (me + k + 1) % self.n, COLOURS[colours // 3], COLOURS[colours % 3]
            if (yield from self.lands(action, [target])):
                for seat, out, into in ((me, give, take), (target, take, give)):
                    dice[seat].remove(out)
                    dice[seat] = sorted([*dice[seat], into], key=COLOURS.index)
