"""Breaks one rule at a time, in a copy of the engine, and checks that the rule tests notice.

python scripts/mutations.py [engine/scalar_rules] [array_rules]

The tests that pin digests and replays are left out, since they would notice any change at all.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: What goes wrong, and the file, the code and its replacement that do it.
OF_SCALAR_RULES = (
    ("three skulls are no bust", "dice", ">= SKULLS_TO_BUST", "> SKULLS_TO_BUST"),
    ("a bust costs no coin", "dice", "game.coins[game.active] -= 1", "game.coins[game.active] -= 0"),
    ("a free skulls card spends the allowance", "dice", "if not game.skulls_card_is_free:", "if True:"),
    ("a reroll need reserve nothing", "legal", "return reserved != 0", "return True"),
    (
        "a bomb on an empty purse pays",
        "attacks",
        "if game.coins[target] > 0:\n            game.coins[target] -= 1",
        "if True:\n            game.coins[target] -= int(game.coins[target] > 0)",
    ),
    (
        "only a holder of forbidden is asked",
        "attacks",
        "and game.hand_size[seat] > 0",
        "and game.hands[seat, Card.FORBIDDEN] > 0",
    ),
    ("rotations go the wrong way", "attacks", "1 if kind == Kind.ROTATE_NEXT", "1 if kind != Kind.ROTATE_NEXT"),
    ("a shield does not hold", "attacks", "if not has_bit(game.shielded, seat):", "if True:"),
    ("the discards are never shuffled back", "cards", "if draws > 0 and game.deck_size == 0:", "if False:"),
    ("a tie in the roll-off goes to the first seat", "setup", "if leaders & (leaders - 1) == 0:", "if True:"),
    ("all dice are green", "dice", "game.die_kinds[COLOUR_IN_SLOT[", "game.die_kinds[0 * COLOUR_IN_SLOT["),
    ("everybody starts with two coins", "setup", "= game.starting_coins", "= 2"),
    ("cards are dealt though none are due", "setup", "game.starting_cards == 0 or ", ""),
    ("the winner keeps coins beyond the target", "turn", "+ coins, game.target_coins)", "+ coins, 255)"),
    ("a game lasts one turn too long", "turn", "game.turn >= game.max_turns", "game.turn > game.max_turns"),
)
OF_ARRAY_RULES = (
    ("three skulls are no bust", "dice", ">= SKULLS_TO_BUST", "> SKULLS_TO_BUST"),
    ("a card may always follow a bust", "dice", "accepts & ~game.rules.card_after_bust", "accepts & ~accepts"),
    ("dice are thrown as the wrong seat's", "dice", "pick(game.dice, game.active)", "game.dice[0]"),
    ("skulls always pays coins", "dice", "plays & (game.rules.skulls_card != SkullsCard.DIE)", "plays"),
    (
        "a free skulls card spends the allowance",
        "cards",
        " | is_a(action, Kind.SKULLS) & game.rules.skulls_card_is_free",
        "",
    ),
    ("the discards are shuffled back too early", "cards", "owes & (game.deck_size == 0)", "game.deck_size == 0"),
    ("an empty purse pays", "turn", "must_pay & (pick(game.coins, seat) > 0)", "must_pay"),
    ("the winner still draws", "turn", "winner=game.active, draws_owed=0", "winner=game.active"),
    ("a game lasts one turn too long", "turn", "game.turn >= game.rules", "game.turn > game.rules"),
    (
        "rotations go the wrong way",
        "attacks",
        "is_a(game.pending, Kind.ROTATE_NEXT)",
        "is_a(game.pending, Kind.ROTATE_PREVIOUS)",
    ),
    ("dice come from a shielded seat", "attacks", "for _ in game.seats[1:]:", "for _ in game.seats[1:2]:"),
    ("a seat without cards is asked", "attacks", " & has_cards(game, seat)", ""),
    ("a reroll need reserve nothing", "legal", "on_offer > dice", "on_offer >= dice"),
    ("a die can be taken from an empty seat", "legal", "is_seated(game, places) & (dice > 0)", "dice > 0"),
    (
        "only one card is ever drawn",
        "play",
        "lambda game: game.phase == Phase.DRAW",
        "lambda game: game.phase == Phase.DEAL",
    ),
    (
        "a seat that is out of the roll-off still throws",
        "setup",
        "game = update(game, contends, throws=game.throws + 1)",
        "game = game._replace(throws=game.throws + 1)",
    ),
    ("a seat sees the hand of the seat to act", "views", "pick(game.hands, observer)", "pick(game.hands, game.to_act)"),
    ("a world keeps the real luck", "redeal", "seed=seed, ", ""),
)
#: By the rules' folder: their mutations, and the tests that must notice them.
FORMS = {
    "engine/scalar_rules": (OF_SCALAR_RULES, ("tests/env/test_situations.py", "tests/env/test_against_model.py")),
    "array_rules": (OF_ARRAY_RULES, ("tests/env/test_array_rules.py",)),
}


def first_failure(copy: Path, tests: tuple[str, ...]) -> str | None:
    command = [sys.executable, "-m", "pytest", "-xq", "-m", "", "--tb=no", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, cwd=copy, env=os.environ | {"PYTHONPATH": str(copy)}, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(f"the tests did not run:\n{done.stdout}{done.stderr}")
    return next((line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")), None)


@contextlib.contextmanager
def broken_module(path: Path, source: str) -> Iterator[None]:
    """An array rule is tested in NumPy, so a package shadows its file, and the engine need not be compiled anew."""
    original, shadow = path.read_text("utf-8"), path.with_suffix("")
    if path.parent.name == "array_rules":
        shadow.mkdir()
    (shadow / "__init__.py" if shadow.exists() else path).write_text(source, "utf-8")
    yield
    shutil.rmtree(shadow, ignore_errors=True)
    path.write_text(original, "utf-8")


def unnoticed(form: str) -> int:
    mutations, tests = FORMS[form]
    with tempfile.TemporaryDirectory() as folder:
        copy, missed = Path(folder), 0
        for name in ("bonny_env", "tests"):
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        if failure := first_failure(copy, tests):
            sys.exit(f"{failure} fails with nothing broken")
        for fault, module, code, broken in mutations:
            path = copy / "bonny_env" / form / f"{module}.py"
            source = path.read_text("utf-8")
            if source.count(code) != 1:
                sys.exit(f"{path.name} must hold {code!r} once")
            with broken_module(path, source.replace(code, broken)):
                failure = first_failure(copy, tests)
            missed += failure is None
            print(f"{form}, {fault}: {failure or 'NOT NOTICED'}", flush=True)
    return missed


if __name__ == "__main__":
    missed = sum(map(unnoticed, sys.argv[1:] or FORMS))
    sys.exit(f"{missed} went unnoticed" if missed else 0)
