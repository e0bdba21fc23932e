import dataclasses
import re
import threading
import time

import pytest
from fastapi.testclient import TestClient

from bonny_agents import rate_replays
from bonny_app.web import lobby as lobbies
from bonny_app.web.frames import replay_frames
from bonny_app.web.lobby import Lobby
from bonny_app.web.server import replay_app, table_app
from bonny_env import Game, Rules
from bonny_env.render import move_log
from bonny_env.replay import Replay
from tests.table import finished, twin_for


@pytest.fixture
def lobby(tmp_path):
    return Lobby(Rules(target_coins=12), seed=987_654_321, record=tmp_path)


@pytest.fixture
def client(lobby):
    return TestClient(table_app(lobby), base_url="http://127.0.0.1:8000")


def start(client, *opponents):
    return client.post("/api/games", json={"opponents": opponents or ["random"]})


def move(client, game, frame, action=None):
    chosen = frame["hint"]["action"] if action is None else action
    return client.post(f"/api/games/{game['id']}/moves", json={"number": frame["number"], "action": chosen})


@pytest.mark.slow
def test_no_reply_holds_another_hand_the_deck_or_the_seed(client, lobby, tmp_path):
    reply = start(client, "random", "greedy")
    game = reply.json()
    session, url = lobby._games[game["id"]], f"/api/games/{game['id']}"
    while (frames := reply.json()["frames"])[-1]["legal"]:
        assert "987654321" not in reply.text and "luck" not in reply.text
        for frame in frames:
            assert frame["hands"][1:] == [None, None] and frame["view"]["hand"] is None
            assert all(
                re.search(r"(a|3) cards?\.$", line)
                for line in frame["log"]
                if " drew " in line and not line.startswith("player_0")
            )
            assert frame["view"]["to_act"] == 0 or not frame["legal"]
        for part in ("", "/frames", "/review", "/position?move=0"):
            assert client.get(f"{url}/replay{part}").status_code == 409

        real, seen = session.game, (client.get(url).text, client.get(f"{url}/position").text)
        session.game = real.resample(0, frames[-1]["number"])
        session.game._recorder = real._recorder
        assert (client.get(url).text, client.get(f"{url}/position").text) == seen
        session.game = real
        reply = move(client, game, frames[-1])
    assert Replay.from_dict(client.get(f"{url}/replay").json()) == Replay.load(tmp_path / "game-0001.json")


def test_a_doubled_or_illegal_click_changes_nothing(client):
    game = start(client).json()
    latest = move(client, game, game["frames"][-1]).json()["frames"][-1]
    before = client.get(f"/api/games/{game['id']}").text
    assert move(client, game, game["frames"][-1]).status_code == 409
    assert [move(client, game, latest, action).status_code for action in (69, -1, 10**30, 1.5, True)] == [
        400,
        400,
        400,
        422,
        422,
    ]
    assert client.get(f"/api/games/{game['id']}").text == before


@pytest.mark.parametrize("opponents", [["tests.agents.test_arena:lowest"], ["tests/samples/run"], ["random"] * 5, []])
def test_only_the_policies_on_offer_are_opened(client, opponents):
    assert client.post("/api/games", json={"opponents": opponents}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "pirates.example"},
        {"Host": "localhost.pirates.example"},
        {"Origin": "http://pirates.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:9"},
    ],
)
def test_foreign_pages_are_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/games", json={"opponents": ["random"]}, headers=headers).status_code == 403
    assert client.get("/", headers={"Origin": "http://127.0.0.1:8000"}).status_code == 200


def test_requests_and_games_are_capped(client, monkeypatch):
    assert start(client, "x" * 5000).status_code == 413
    assert client.post("/api/games", content=iter([b"{}"])).status_code == 413
    monkeypatch.setattr(lobbies, "MAX_GAMES", 2)
    games = [start(client).json()["id"] for _ in range(3)]
    assert [client.get(f"/api/games/{key}").status_code for key in games] == [404, 200, 200]


@pytest.mark.slow
def test_a_review_holds_up_no_game(client, lobby, monkeypatch):
    game, may_end = start(client).json(), threading.Event()
    frames = game["frames"]
    while frames[-1]["legal"]:
        frames = move(client, game, frames[-1]).json()["frames"]
    monkeypatch.setattr("bonny_app.web.replay_session.review", lambda *_, **__: may_end.wait(60))
    assert client.get(f"/api/games/{game['id']}/replay/review").json() == {"done": 0, "review": None, "error": None}
    other = start(client).json()
    assert move(client, other, other["frames"][-1]).status_code == 200
    assert client.get(f"/api/games/{game['id']}/replay/review?seat=2").status_code == 400
    may_end.set()


def replies(replay, only_seat, query):
    """All that the server says of a replay."""
    client = TestClient(replay_app(replay, only_seat), base_url="http://127.0.0.1")
    while not (reviewed := client.get("/api/replay/review", params=query).json())["review"]:
        assert not reviewed["error"]
        time.sleep(0.02)
    positions = [client.get("/api/replay/position", params=query | {"move": move}) for move in range(len(replay.moves))]
    others = [client.get(f"/api/replay{path}", params=query) for path in ("", "/frames")]
    return [reviewed, *(each.raise_for_status().json() for each in positions + others)]


@pytest.mark.parametrize(("only_seat", "query"), [(None, {"seat": 1}), (1, {})])
def test_no_reply_for_one_seat_of_a_replay_depends_on_what_that_seat_could_not_see(only_seat, query):
    replay = Replay.of(finished(Rules(3, target_coins=5), 4, record=True))
    assert replies(replay, only_seat, query) == replies(twin_for(replay, 1), only_seat, query)


def test_a_server_for_one_seat_opens_no_other_view():
    client = TestClient(replay_app(Replay.of(Game(seed=0, record=True)), 1), base_url="http://127.0.0.1")
    for path in ("?seat=0", "/frames?seat=0", "/position?move=0&seat=0", "/review?seat=0", "/review?hands=open"):
        assert client.get(f"/api/replay{path}").status_code == 403


def test_a_page_from_before_a_restart_is_refused(client):
    assert client.get("/api/setup", headers={"Bonny-Server": client.get("/api/setup").json()["server"]}).is_success
    assert client.get("/api/setup", headers={"Bonny-Server": "earlier"}).status_code == 412


def test_games_that_were_left_are_recorded_too(client, lobby, tmp_path, monkeypatch):
    monkeypatch.setattr(lobbies, "MAX_GAMES", 2)
    for _ in range(3):
        start(client)
    assert len(list(tmp_path.iterdir())) == 1
    lobby.close()
    assert rate_replays(tmp_path).unfinished == 3


def test_a_headline_says_what_happened():
    def last(game, **changes):
        return replay_frames(dataclasses.replace(Replay.of(game), **changes), None)[-1]

    cut_off = last(finished(Rules(max_turns=3), 0, record=True))
    assert (cut_off["turn"], cut_off["headline"]) == (3, "Out of turns: nobody wins")
    assert "player_1 forfeited" in last(Game(seed=0, record=True), forfeit=1)["headline"]
    assert "unfinished" in last(Game(seed=0, record=True))["headline"]
    bust = Game.from_dict({"phase": "bust", "faces": ["skull"] * 4}, record=True)
    assert move_log.headline(bust.view(None)).startswith("4 skulls")


def test_under_other_rules_the_generalist_comes_first_and_the_page_gets_those_dice():
    other = Lobby(Rules(sides={"red": (2, 1, 1, 2)}, starting_coins=0))
    setup = TestClient(table_app(other), base_url="http://127.0.0.1:8000").get("/api/setup").json()
    assert (setup["offered"][0], setup["sides"]["red"]) == ("generalist", [2, 1, 1, 2])
    assert "0 coins and 3 cards" in setup["rulebook"]["The goal"][1] and Lobby(Rules(3)).offered[0] == "champion"


@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
def test_a_strangers_habit_is_secret_until_the_game_is_over():
    lobby = Lobby(Rules(3, target_coins=10), seed=0)
    assert [name for name in lobby.offered if "stranger" in name or name.endswith("v0")] == ["a stranger"]
    game = lobby.start(["adaptive", "a stranger"])
    frames = game["frames"]
    while frames[-1]["legal"]:
        frames += lobby.move(game["id"], frames[-1]["number"], frames[-1]["legal"][0]["action"])["frames"]
    *during, last = frames
    assert "aims at" not in str([during, game["habits"]]) and list(last["revealed"]) == [2]
    assert "aims at" in last["revealed"][2] and last["revealed"][2] in last["log"][-1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bonny_agents.RulesMismatchWarning")
@pytest.mark.parametrize("rules", [Rules.dice_only(target_coins=5), Rules(4, first_player=3)], ids=["solved", "first"])
def test_whatever_the_lobby_offers_can_sit_down(rules):
    lobby = Lobby(rules, seed=0)
    client = TestClient(table_app(lobby), base_url="http://127.0.0.1:8000")
    assert min(lobby.tables) == rules.num_players and "adaptive" in lobby.tables[4]
    for seats, names in lobby.tables.items():
        for name in names if seats == rules.num_players else names[:8]:
            assert start(client, name, *["greedy"] * (seats - 2)).status_code == 200, (seats, name)
