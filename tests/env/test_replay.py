import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test

from bonny_env import Game, Rules, bonny_v0
from bonny_env.replay import Replay
from tests.env.test_pettingzoo import play_out
from tests.table import MANY_RULES, finished


def without_luck(game):
    return game.to_dict() | {"luck": None}


@pytest.fixture
def saved(tmp_path):
    Replay.of(finished(Rules(), 0, record=True), ["Anne", "Mary"]).save(tmp_path / "game.json")
    return tmp_path / "game.json"


@pytest.mark.slow
def test_a_thousand_games_replay_to_the_same_position():
    for seed in range(1008):
        rules = MANY_RULES[seed % len(MANY_RULES)]
        game = finished(
            rules if seed < len(MANY_RULES) else rules.replace(target_coins=min(rules.target_coins, 6)),
            seed,
            record=True,
        )
        again = Replay.from_dict(Replay.of(game).to_dict()).game()  # every move's check covers its position
        assert (without_luck(again), again.events()) == (without_luck(game), game.events())


def test_frames_hold_every_position_on_the_way(saved):
    game = Game(Rules(), 0)
    for events, frame in Replay.load(saved).frames():
        if events[0].kind == "action":
            game.step(events[0].id)
        assert without_luck(frame) == without_luck(game)
    assert game.is_over


def test_the_aec_env_records_each_game_also_from_a_position(tmp_path):
    env = bonny_v0.env(record=tmp_path / "games", skip_forced=True)
    for number, position in enumerate((None, {"coins": [17, 18]}), 1):
        env.reset(seed=0, options={"position": position})
        play_out(env)
        assert without_luck(Replay.load(tmp_path / "games" / f"game-000{number}.json").game()) == without_luck(env.game)


def test_a_cut_off_file_names_the_move(saved):
    lines = saved.read_text().splitlines()
    saved.write_text("\n".join(lines[: lines.index('"moves": [') + 1 + 13])[:-6])
    with pytest.raises(ValueError, match="move 12 is cut off"):
        Replay.load(saved)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda moves, at: moves[at].__setitem__(0, 69),
        lambda moves, at: moves[at].__setitem__(0, "1"),
        lambda moves, at: moves[at][1].__setitem__(0, (moves[at][1][0] + 1) % 3),
        lambda moves, at: moves[at][1].pop(),
        lambda moves, at: moves[at][1].append(0),
        lambda moves, at: moves.pop(at),
        lambda moves, at: moves.__delitem__(slice(at, None)),
    ],
)
def test_a_tampered_replay_names_the_first_bad_move(saved, tamper):
    data = Replay.load(saved).to_dict()
    at = [index for index, move in enumerate(data["moves"]) if move[0] == 1][3]
    tamper(data["moves"], at)
    with pytest.raises(ValueError, match=f"move {at} is"):
        Replay.from_dict(data)


def test_pettingzoos_render_check():
    render_test(bonny_v0.env)


def test_a_notebook_gets_a_picture():
    assert Game(seed=0)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_gymnasium_records_a_video(tmp_path):
    env = gymnasium.wrappers.RecordVideo(
        gymnasium.make("Bonny-v0", target_coins=8, render_mode="rgb_array"), tmp_path / "video"
    )
    (_, info), done = env.reset(seed=0), False
    while not done:
        _, _, done, _, info = env.step(np.argmax(info["action_mask"]))
    env.close()
    assert [video.stat().st_size > 5000 for video in tmp_path.glob("video/*.mp4")] == [True]


def test_changed_rules_show_at_the_set_up(saved):
    data = Replay.load(saved).to_dict()
    with pytest.raises(ValueError, match="move 0 is wrong"):
        Replay.from_dict(data | {"rules": {"max_turns": 999}})


def test_a_forfeit_is_recorded(tmp_path):
    env = bonny_v0.env(record=tmp_path, illegal_action="forfeit", first_player=1)
    env.reset(seed=0)
    env.step(69)
    assert Replay.load(tmp_path / "game-0001.json").forfeit == 1
