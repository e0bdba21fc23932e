"""The game in plain words, under the rules in force. The browser, the terminal and language models all get these.

Seats are written as `player_N`, and no verb depends on whether that is the reader.
"""

from collections import Counter
from collections.abc import Collection

from bonny_env.actions import MOVES, Kind, Move
from bonny_env.components import SKULLS_CARD_COINS, SKULLS_TO_BUST, STARTING_DICE, Card, Colour, Face, seat_name
from bonny_env.engine import skulls_allowed, skulls_payout
from bonny_env.render.text import listed
from bonny_env.rules import Rules
from bonny_env.support import Json, counted

TITLES = {
    **{"coin": "Coin", "swap_die": "Swap a die", "skulls": "Skulls", "steal_card": "Steal a card"},
    **{"rotate": "Rotate", "swap_all": "Swap all", "forbidden": "Forbidden"},
}


def card_texts(rules: Rules) -> dict[str, tuple[str, str]]:
    """Each card's title, and what it does."""
    coins, die = f"gain {SKULLS_CARD_COINS} coins", "collect the die that is no skull"
    saved = {"both": f"{coins}, and {die}", "coins": coins, "die": die}[rules.skulls_card]
    texts = {
        "coin": "Gain a coin.",
        "swap_die": "Trade one of your dice for one of a rival's.",
        "skulls": f"In place of a bust: {saved}.",
        "steal_card": "Take a random card from a rival.",
        "rotate": "All seats pass their dice one place, either way.",
        "swap_all": "Trade your four dice for a rival's four.",
        "forbidden": "Cancel an attack on you.",
    }
    return {card: (title, texts[card]) for card, title in TITLES.items()}


def rulebook(rules: Rules) -> dict[str, list[str]]:
    """Sentences, by their headings."""
    starts = "All throw their dice once, and the most coins start. Ties throw again."
    is_short = sum(rules.deck.values()) < rules.starting_cards * rules.num_players
    dice = listed([f"{STARTING_DICE[colour]} {colour.word}" for colour in Colour])
    belongings = [f"four dice ({dice})", counted(rules.starting_coins, "coin")]
    if rules.has_cards:
        belongings.append(f"{'up to ' * is_short}{counted(rules.starting_cards, 'card')}")
    sections = {
        "The goal": [
            f"The first to hold {rules.target_coins} coins wins at once. "
            f"After {rules.max_turns:,} turns in all, the game ends and nobody wins.",
            f"Everybody begins with {listed(belongings)}. "
            + (starts if rules.first_player is None else "A fixed seat starts."),
        ],
        "Your turn": _turn(rules),
        "The dice": [
            f"A {colour} die has " + listed([counted(die[face], face.word) for face in Face if die[face]]) + "."
            for colour, die in rules.sides.items()
        ],
        "The cards": _cards(rules),
    }
    return {title: lines for title, lines in sections.items() if lines}


def rulebook_text(rules: Rules) -> str:
    return "\n".join(
        f"{title}\n" + "\n".join(f"- {line}" for line in lines) for title, lines in rulebook(rules).items()
    )


def effect(view: Json, action: int, rules: Rules) -> str:
    """What a legal move costs or pays, to the seat that may make it."""
    move, active = MOVES[action], view["active"]
    match move.kind:
        case Kind.ROLL:
            return f"throw all four dice; {SKULLS_TO_BUST} skulls are a bust"
        case Kind.REROLL:
            kept = [face for slot, face in enumerate(view["faces"]) if slot not in move.slots]
            lacking = SKULLS_TO_BUST - kept.count("skull")
            risk = "it cannot bust" if lacking > len(move.slots) else f"{counted(lacking, 'more skull')} would bust"
            return f"lock {listed(kept)}; {risk}"
        case Kind.STOP:
            return _collected(view, rules, 0, view["faces"])
        case Kind.SKULLS:
            coins, resolves_die = skulls_payout(rules)
            return _collected(view, rules, coins, view["faces"] if resolves_die else [])
        case Kind.COIN:
            return _collected(view, rules, 1, [])
        case Kind.FORBIDDEN:
            return "keep your own dice" if is_shield(view, rules) else "the attack is cancelled"
        case Kind.PASS if view["phase"] == "bust":
            loss = ["lose a coin"] if view["coins"][active] else []
            return listed(["collect nothing", *loss, *(["draw a card"] if _cards_left(view) else [])])
        case Kind.PASS if view["phase"] == "respond":
            return _suffered(view, MOVES[view["pending"]], rules)
        case Kind.PASS:
            is_last = view["turn"] + 1 == rules.max_turns
            return "end the last turn, so that nobody wins" if is_last else "keep your cards"
    return _inflicted(view, move)


def is_shield(view: Json, rules: Rules) -> bool:
    """Whether `forbidden` would only keep its seat out of the pending attack, and not cancel that."""
    return MOVES[view["pending"]].card == Card.ROTATE and not rules.forbidden_stops_rotation


def card_refusal(view: Json, card: str, rules: Rules) -> str:
    """Why the seat to act cannot play a card that it holds."""
    if card == "forbidden":
        return "Forbidden is played only when a rival attacks you."
    if card == "skulls" and view["phase"] != "bust":
        return f"Skulls is played only on a bust: when {SKULLS_TO_BUST} skulls show."
    if view["phase"] == "respond":
        return "Only Forbidden can answer an attack."
    if not skulls_allowed(view["card_played"], card == "skulls" and rules.skulls_card_is_free):
        return "You may play one card a turn, and you have played it."
    if view["phase"] == "bust":
        return "Only Skulls can answer a bust."
    return "A card is played before you roll, or after your dice are collected."


def reroll_refusal(view: Json, slots: Collection[int], rules: Rules) -> str:
    """Why these dice cannot be thrown again."""
    if any(view["faces"][slot] == "skull" for slot in slots):
        return "A skull is locked: it can never be rerolled."
    if not set(slots) <= set(view["thrown"]):
        return "A die that you have kept is locked for the rest of the turn."
    return _reserving(rules)


def _reserving(rules: Rules) -> str:
    amount = "exactly one new die" if rules.reserve_exactly_one else "at least one new die"
    if not rules.skull_counts_as_reserve:
        return f"Each reroll must keep {amount} besides any skulls."
    return f"Each reroll must keep {amount}. " + (
        "If you have just thrown skulls, they are what you keep."
        if rules.reserve_exactly_one
        else "A new skull counts."
    )


def _turn(rules: Rules) -> list[str]:
    card = "each card face draws a card" if rules.has_cards else "a card face gives nothing"
    return [
        "Roll your four dice. Then stop, or reroll some of them, as often as you dare.",
        f"Skulls are locked, and so is every die that you have kept. {_reserving(rules)}",
        f"When you stop, each coin face gains a coin, {card}, and each bomb takes a coin from a rival of your choice.",
        f"With {SKULLS_TO_BUST} or more skulls you bust: you collect nothing, "
        + ("lose a coin and draw a card." if rules.has_cards else "and lose a coin."),
    ]


def _cards(rules: Rules) -> list[str]:
    if not rules.has_cards:
        return []
    texts = card_texts(rules)
    rotation = (
        " Against Rotate it stops all." if rules.forbidden_stops_rotation else " Against Rotate you keep your dice."
    )
    notes = {
        "skulls": " It is free: it is not your card of the turn."
        if rules.skulls_card_is_free
        else " It is your card of the turn, so it cannot save you if you played one before you rolled.",
        "forbidden": " That is a bomb, or a card that takes your dice or cards. It is free, in anybody's turn."
        + rotation * bool(rules.deck["rotate"]),
    }
    return [
        "Your hand is secret. You may play one card a turn: before you roll, or after your dice are collected"
        + (", even after a bust." if rules.card_after_bust else ", but not after a bust."),
        *(
            f"{texts[card][0]} ({copies} in the deck): {texts[card][1]}{notes.get(card, '')}"
            for card, copies in rules.deck.items()
            if copies
        ),
        "Traded dice stay with their new owner. When the deck is empty, the discards are shuffled into it.",
    ]


def _collected(view: Json, rules: Rules, bonus: int, faces: list[str]) -> str:
    showing = Counter(faces)
    coins = bonus + showing["coin"]
    lacking = rules.target_coins - view["coins"][view["active"]]
    if coins >= lacking:
        return f"gain {counted(lacking, 'coin')} and win the game"
    gains = (
        ("gain", coins, "coin"),
        ("draw", min(showing["card"], _cards_left(view) + (view["phase"] == "bust")), "card"),
        ("aim", showing["bomb"], "bomb"),
    )
    return listed([f"{verb} {counted(count, thing)}" for verb, count, thing in gains if count] or ["gain nothing"])


def _cards_left(view: Json) -> int:
    return int(view["deck_size"]) + len(view["discard"])


def _inflicted(view: Json, move: Move) -> str:
    seats, active = len(view["coins"]), view["active"]
    if move.target is None:
        giver = (active + (-1 if move.kind == Kind.ROTATE_NEXT else 1)) % seats
        return f"get the dice of {seat_name(giver)}: {', '.join(view['dice'][giver])}"
    target = (active + move.target) % seats
    name = seat_name(target)
    if move.kind in (Kind.BOMB, Kind.STEAL_CARD):
        thing, held = (
            ("coin", view["coins"][target]) if move.kind == Kind.BOMB else ("card", view["hand_sizes"][target])
        )
        return f"take a {thing}; {name} has {held}" if held else f"{name} has no {thing} to take"
    if move.give is not None and move.take is not None:
        return f"give a {move.give.word} die, and get a {move.take.word} one"
    return f"get the dice of {name}: {', '.join(view['dice'][target])}"


def _suffered(view: Json, attack: Move, rules: Rules) -> str:
    seat, seats = view["to_act"], len(view["coins"])
    if attack.kind == Kind.BOMB:
        is_fatal = view["coins"][view["active"]] + 1 == rules.target_coins
        loss = "lose a coin, and lose the game" if is_fatal else "lose a coin"
        return loss if view["coins"][seat] else "you have no coin to lose"
    if attack.kind == Kind.STEAL_CARD:
        return "lose a random card"
    if attack.give is not None and attack.take is not None:
        return f"lose a {attack.take.word} die, and get a {attack.give.word} one"
    if attack.kind == Kind.SWAP_ALL:
        return f"get the dice of {seat_name(view['active'])}: {', '.join(view['dice'][view['active']])}"
    step = -1 if attack.kind == Kind.ROTATE_NEXT else 1
    giver = next(each for k in range(1, seats) if (each := (seat + step * k) % seats) not in view["shielded"])
    proviso = ", unless a rival plays Forbidden" if seats > 2 else ""
    return f"get the dice of {seat_name(giver)}: {', '.join(view['dice'][giver])}{proviso}"
