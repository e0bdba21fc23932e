"""Playing, and watching a replay, in the terminal."""

import difflib
import sys

from bonny_agents.advice import bust_risks
from bonny_agents.analysis import hint
from bonny_app import terminal, viewing
from bonny_app.human_session import PERSON, HumanSession
from bonny_env.components import seat_name
from bonny_env.render import teaching, text
from bonny_env.replay import Replay
from bonny_env.support import one_line


def play(session: HumanSession) -> None:
    """Until the game ends, or the person quits."""
    game = session.game
    _introduce(session.names)
    terminal.say("Type a move's number or its words, or rules, hint or quit.\n")
    terminal.say("\n".join(session.log))
    action = None
    while True:
        for lines in session.play(action):
            terminal.say("\n".join(lines))
        if game.is_over:
            terminal.say(f"\n{game.to_text(PERSON)}" + ("\nYou win!" if game.winner == PERSON else ""))
            return
        legal = game.legal_actions()
        action = legal[0] if len(legal) == 1 else _ask(session)
        if action is None:
            return


def watch(replay: Replay, seat: int | None) -> None:
    """A move for each Enter; or all of them, where there is no keyboard."""
    scenes, at, is_interactive = list(viewing.scenes(replay, seat)), 0, sys.stdin.isatty() and sys.stdout.isatty()
    _introduce(list(replay.names))
    while at < len(scenes):
        scene = scenes[at]
        table = text.table(scene.view, scene.hands, replay.rules.target_coins)
        terminal.say("\n".join([f"\nMove {at} of {len(scenes) - 1}", *scene.lines, table]))
        answer = _input("Enter: next, b: back, a number: go there, q: quit > ") if is_interactive else ""
        if answer in ("q", "quit"):
            return
        at = (
            min(int(answer[:9]), len(scenes) - 1) if answer.isdecimal() else max(0, at - 1) if answer == "b" else at + 1
        )


def _ask(session: HumanSession) -> int | None:
    game, effects = session.game, session.offers()
    moves, risks = {game.describe(action): action for action in game.legal_actions()}, bust_risks(game)
    terminal.say(f"\n{game.to_text(PERSON)}")
    for number, (words, action) in enumerate(moves.items(), 1):
        effect = f"{text.percent(risks[action])} to bust" if action in risks else effects[action]
        terminal.say(f"{number:4}. {words} ({effect})")
    while (answer := _input("> ")) not in ("q", "quit"):
        if answer in ("h", "hint"):
            action, chance = hint(game)
            terminal.say(f"Hint: {game.describe(action)}. Your chance to win after it: {text.percent(chance)}.")
        elif answer == "rules":
            terminal.say(teaching.rulebook_text(game.rules))
        elif (chosen := _understand(answer, moves)) is not None:
            return chosen
        else:
            begun = [words for words in moves if answer and words.startswith(answer)]
            nearest = begun or difflib.get_close_matches(answer[:100], moves, n=1)
            terminal.say(
                (f"Did you mean: {'; or '.join(nearest)}? " if nearest else "")
                + f"Type a number from 1 to {len(moves)}, a move, rules, hint or quit."
            )
    return None


def _understand(answer: str, moves: dict[str, int]) -> int | None:
    """A move's number, its words, or a beginning that only one move has."""
    numbered = {str(number): action for number, action in enumerate(moves.values(), 1)} | moves
    begun = [action for words, action in moves.items() if answer and words.startswith(answer)]
    return numbered.get(answer, begun[0] if len(begun) == 1 else None)


def _introduce(names: list[str]) -> None:
    named = [f"{seat_name(seat)} is {one_line(name)}" for seat, name in enumerate(names) if name != seat_name(seat)]
    if named:
        terminal.say(", ".join(named) + ".")


def _input(prompt: str) -> str:
    try:
        return " ".join(input(prompt).lower().split())
    except (EOFError, KeyboardInterrupt):
        print()
        return "quit"
