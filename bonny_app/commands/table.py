"""`bonny play`, `bonny serve`, `bonny replay` and `bonny advise`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bonny_agents
from bonny_agents.storage.shipped import default_policy
from bonny_app import flags, terminal
from bonny_app.commands import reports
from bonny_env.support import checks, files, import_extra

if TYPE_CHECKING:
    from bonny_env import Game

Port = Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")]
Record = Annotated[Path | None, typer.Option(help="Save a replay of each game in this folder.", show_default=False)]
Seed = Annotated[
    int | None, typer.Option(help="Fixes how the dice and the cards fall. By default it is fresh.", show_default=False)
]


@flags.with_rules
def play(
    opponents: Annotated[
        list[str] | None,
        typer.Argument(
            help="One policy for all other seats, or one for each. Default: champion, or under other rules generalist."
        ),
    ] = None,
    seed: Seed = None,
    record: Record = None,
    *,
    rule_flags: flags.Given,
) -> None:
    """Play a game in the terminal."""
    from bonny_app import console_game
    from bonny_app.human_session import HumanSession

    names = opponents or []
    rules = flags.rules_from(({"num_players": len(names) + 1} if len(names) > 1 else {}) | rule_flags, names)
    names = names or [default_policy(rules)]
    if len(names) not in (1, rules.num_players - 1):
        raise ValueError(f"{rules.num_players} players need one opponent or {rules.num_players - 1}, not {len(names)}")
    policies = [bonny_agents.load(name, rules) for name in names] * ((rules.num_players - 1) // len(names))
    session = HumanSession(rules, policies, seed)
    if record is not None:
        record.mkdir(parents=True, exist_ok=True)  # find out now, and not after the game
    try:
        console_game.play(session)
    finally:
        if record is not None:
            with files.side_output("the game's replay"):
                terminal.note(f"Saved {session.replay().save_in(record)}")


@flags.with_rules
def serve(
    policies: Annotated[list[str] | None, typer.Argument(help="Policies to offer beside the shipped ones.")] = None,
    port: Port = 8000,
    seed: Seed = None,
    record: Record = None,
    *,
    rule_flags: flags.Given,
) -> None:
    """Play in the browser."""
    server = import_extra("bonny_app.web.server", "web")
    from bonny_app.web.lobby import Lobby

    lobby = Lobby(flags.rules_from(rule_flags, policies or []), policies or [], seed, record)
    try:
        server.run(server.table_app(lobby), port)
    finally:
        lobby.close()


def replay(
    file: Annotated[Path, typer.Argument(help="A replay, as --record saves them.")],
    seat: Annotated[
        int | None, typer.Option(help="Show only what this seat saw. By default all hands are open.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Watch in the browser, with each seat's chance to win.")] = False,
    gif: Annotated[Path | None, typer.Option(help="Write the game to this GIF file.", show_default=False)] = None,
    port: Port = 8000,
) -> None:
    """Step through a recorded game."""
    from bonny_app import console_game, viewing
    from bonny_env.replay import Replay

    terminal.announce_compiling()
    recorded = Replay.load(file)
    if gif is not None:
        if gif.suffix.lower() != ".gif":
            raise ValueError(f"--gif needs a file that ends in .gif, not {gif}")
        viewing.save_gif(recorded, seat, gif)
        terminal.note(f"Saved {gif}")
    if web:
        server = import_extra("bonny_app.web.server", "web")
        server.run(server.replay_app(recorded, seat), port)
    elif gif is None:
        console_game.watch(recorded, seat)


def advise(
    file: Annotated[Path, typer.Argument(help="A position, or with --move a replay.")],
    move: Annotated[
        int | None, typer.Option(help="Rate the choice that was this move of the replay.", show_default=False)
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="Whom to ask. Default: champion, or under other rules generalist.")
    ] = None,
    simulations: Annotated[int, flags.count("For the chances to win, over all moves.")] = 20_000,
    seed: reports.Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Rate each legal move of a position."""
    from bonny_env.render.text import percent

    terminal.announce_compiling()
    game = _position(file, move)
    advice = bonny_agents.advise(game, policy, simulations, seed)
    if as_json:
        terminal.say(json.dumps({"format": 1, "seat": game.to_act, "moves": [each._asdict() for each in advice]}))
        return
    terminal.say(game.to_text(game.to_act) + "\n")
    terminal.show_table(
        ("move", "preference", "chance to win", "risk of a bust"),
        (
            (
                each.words,
                f"{each.preference:.1%}",
                percent(each.win_chance),
                "" if each.bust_risk is None else f"{each.bust_risk:.1%}",
            )
            for each in advice
        ),
    )


def _position(file: Path, move: int | None) -> "Game":
    from bonny_env import Game, Replay

    data = files.read_json(file)
    with checks.errors_about(file):
        if move is not None:
            recorded = Replay.from_dict(data)
            before = recorded.moves[: checks.whole_number("--move", move, 1, len(recorded.moves) - 1)]
            return dataclasses.replace(recorded, moves=before).game()
        if checks.entry(data, "moves") is not None:
            raise ValueError("this is a replay, so say with --move which of its moves to rate")
        return Game.from_dict(data, seed=0)
