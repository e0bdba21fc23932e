"""Real Chromium and Firefox, against a real server on loopback."""

import dataclasses
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from bonny_agents import review
from bonny_env import Game, Rules, actions
from bonny_env.replay import Replay
from tests.table import finished

CHROMIUM = os.environ.get("BONNY_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on the PATH"),
]
MY_MOVE = "body[data-state=choosing], body[data-state=over]"
LOOK_MS = 700
#: Presses a button, and after a gap whatever is then in its place, or has the focus. The page keeps the time.
TWICE = """async ([selector, gap, byMouse]) => {
  const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
  const place = { detail: 1, clientX: x + width / 4, clientY: y + height / 2 };
  for (const _ of [1, 2]) {
    const target = byMouse ? document.elementFromPoint(place.clientX, place.clientY) : document.activeElement;
    target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, ...(byMouse && place) }));
    await new Promise((done) => setTimeout(done, gap));
  }
}"""


@contextmanager
def server(*arguments, port=0):
    command = [sys.executable, "-m", "bonny_app", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            process.terminate()


@contextmanager
def browser_page(width=1280, height=800, errors_expected=None):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        page, errors = (
            browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce").new_page(),
            [],
        )
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not [each for each in errors if not errors_expected or errors_expected not in str(each)]


@pytest.fixture(scope="module")
def address():
    with server("serve", "--seed", 1, "--target-coins", 7, "--deck", "forbidden=20,swap_die=20") as url:
        yield url


def settle(page):
    """As a person, who looks before the next click."""
    page.wait_for_timeout(LOOK_MS)
    page.wait_for_selector(MY_MOVE)


def sit_down(page, url, seats):
    page.goto(url)
    page.select_option("#pace", "0")
    page.select_option("#seats", str(seats))
    page.select_option("#opponents select >> nth=0", "heuristic")
    expect(page.locator("#opponents small").first).to_contain_text("A fair match")
    page.get_by_text("Set sail").click()
    settle(page)


def keys(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => each.dataset.key)")


def click_a_move(page, after_each=lambda: None):
    """Plays a card where it can, and rerolls where it can. Returns what it clicked first."""
    offered = keys(page, "#board [aria-pressed], #choices button")
    first = next(key for kind in ("card-swap_die", "card", "throw", "") for key in offered if key.startswith(kind))
    steps = {"card-swap_die": ["rival-1", "give-", "take-", "swap_die"], "throw": ["reroll"], "card": ["#"]}
    for step in [first, *next((steps[kind] for kind in steps if first.startswith(kind)), [])]:
        target = page.locator("#choices button" if step == "#" else f"button[data-key^={step}]")
        if target.count():
            after_each()
            target.first.click()
    settle(page)
    return first


def assert_it_fits(page, width, height):
    boxes = page.eval_on_selector_all(
        "#felt button, #hand button, nav button, nav select", "all => all.map(each => each.getBoundingClientRect())"
    )
    assert all(box["bottom"] <= height and box["right"] <= width for box in boxes)
    assert all(min(box["width"], box["height"]) >= 43.5 for box in boxes if box["width"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(("seats", "width", "height"), [(2, 1280, 800), (5, 390, 720)])
def test_whole_games_by_clicking_and_their_review(address, seats, width, height):
    with browser_page(width, height) as page:
        clicked = set()
        while not {"card-forbidden", "card-swap_die"} <= clicked:
            sit_down(page, address, seats)
            page.check("#hints")
            while page.get_attribute("body", "data-state") != "over":
                clicked.add(click_a_move(page, lambda: assert_it_fits(page, width, height)))
            expect(page.locator("#prompt")).to_contain_text("The treasure goes to")
            expect(page.locator("#hint")).to_be_hidden()
        with page.expect_download() as download:
            page.get_by_text("Save the replay").click()
        assert Replay.load(download.value.path()).game().is_over
        page.get_by_text("Review the game").click()
        expect(page.locator("#review")).to_contain_text("Luck of dice and cards", timeout=60_000)
        expect(page.locator("#review")).to_contain_text("do not hold under these rules")
        assert page.locator("#curve polyline").count() == seats and "hands=open" in page.url


def test_a_whole_game_by_keyboard(address):
    with browser_page() as page:
        page.goto(address)
        page.keyboard.press("Escape")
        sit_down(page, address, 2)
        while page.get_attribute("body", "data-state") != "over":
            if page.locator("#throw button[aria-pressed]").count():
                expect(page.locator("#throw button[aria-pressed]").first).to_be_focused()
            while not page.locator("#choices button:focus").count():
                page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            settle(page)
        expect(page.locator("#prompt")).to_contain_text("The treasure goes to")


@pytest.mark.parametrize("gap", [60, 450])
@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_one_gesture_makes_one_move(address, by, gap):
    with browser_page() as page:
        sent = []
        page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json))
        page.goto(address)
        page.select_option("#pace", "0")
        for button in ("#setup .primary", "#choices .primary"):
            page.locator(button).focus()
            page.evaluate(TWICE, [button, gap, by == "mouse"])
            settle(page)
            while page.locator("[data-key=roll]").count() == 0 and "setup" in button:
                click_a_move(page)
        assert sum("opponents" in each for each in sent) == 1 and sent[-1]["action"] == actions.ROLL


def test_it_teaches_and_says_why_it_refuses(address):
    with browser_page(390, 720) as page:
        sit_down(page, address, 2)
        page.click("#open-rules")
        expect(page.locator("#rules")).to_contain_text("The first to hold 7 coins")
        assert page.locator("#rules .die").count() == 18
        page.keyboard.press("Escape")
        while not page.locator("#board [data-refused]").count():
            click_a_move(page)
        page.locator("#board [data-refused]").last.click()
        expect(page.locator("#remark")).to_contain_text(re.compile("only|locked|before you roll|first", re.I))
        assert all(page.eval_on_selector_all("#choices button", "all => all.map(each => each.children.length == 2)"))


def test_a_reload_keeps_the_game_its_log_and_the_settings_and_a_stale_tab_says_so(address):
    with browser_page(errors_expected="409") as page:
        sit_down(page, address, 3)
        page.check("#hints")
        click_a_move(page)
        before, other = page.inner_text("#log"), page.context.new_page()
        page.reload()
        settle(page)
        assert page.inner_text("#log") == before and page.is_checked("#hints") and page.input_value("#pace") == "0"
        other.goto(page.url)
        settle(other)
        click_a_move(other)
        page.locator("#choices button").first.click()
        expect(page.locator("#notice")).to_contain_text("another tab")
        assert page.inner_text("#log") == other.inner_text("#log")
        page.click("#notice button")
        page.wait_for_timeout(LOOK_MS)
        page.click("#open-position")
        expect(page.locator("#position")).to_be_visible()
        assert Game.from_dict(json.loads(page.input_value("#position-text"))).rules.num_players == 3


def test_without_its_server_the_page_goes_dead_and_says_so_in_view(address):
    with browser_page(390, 600, errors_expected="ERR_FAILED") as page:
        sit_down(page, address, 5)
        page.route("**/api/**", lambda route: route.abort())
        page.locator("#choices button").first.click()
        page.mouse.wheel(0, 500)
        expect(page.locator("#notice")).to_be_in_viewport()
        assert page.locator("#choices button").count() == 0
        page.unroute("**/api/**")
        page.mouse.wheel(0, -500)
        page.wait_for_timeout(LOOK_MS)
        game = page.url
        page.evaluate(TWICE, ["#notice button", 200, True])
        page.wait_for_selector(MY_MOVE)
        assert page.url == game


def test_a_replay_is_reviewed_its_place_can_be_shared_and_its_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>" * 5
    replay = dataclasses.replace(Replay.of(finished(Rules(3), 0, record=True)), names=("a", name, "c"))
    replay.save(tmp_path / "game.json")
    with server("replay", tmp_path / "game.json", "--web") as url, browser_page(390, 720, "ERR_FAILED") as page:
        page.goto(url)
        expect(page.locator("[data-seat='1'] .name small")).to_have_text(name)
        assert (
            page.locator("#rivals .chip").count() > 0 and page.evaluate("document.documentElement.scrollWidth") <= 390
        )
        next_at = page.locator("#forward").bounding_box()
        page.select_option("#viewer", "2")
        page.uncheck("#open-hands")
        expect(page.locator("#rivals .chip")).to_have_count(0)
        expect(page.locator("#curve polyline")).to_have_count(3, timeout=60_000)
        mark = page.locator("#curve .mistake").last.bounding_box()
        page.mouse.click(mark["x"] + mark["width"] / 2 + 2, mark["y"] + mark["height"] / 2)
        expect(page.locator("#remark")).to_contain_text("A mistake")
        assert page.locator("#forward").bounding_box() == next_at

        page.locator("#mistakes button").first.click()
        expect(page.locator("#remark")).to_contain_text("A mistake")
        expect(page.locator("#remark")).to_be_in_viewport()
        move = review(replay, 2).mistakes[0].move
        page.locator("#viewer").press("ArrowRight")
        page.locator("#viewer").press("ArrowLeft")
        page.wait_for_url(f"**move={move - 1}&seat=2&hands=hidden")
        page.reload()
        expect(page.locator("#move")).to_contain_text(f"Move {move - 1} of")
        assert page.input_value("#viewer") == "2" and not page.locator("#rivals .chip").count()
        page.click("#open-position")
        expect(page.locator("#position")).to_be_visible()
        before = dataclasses.replace(replay, moves=replay.moves[:move]).game()
        assert Game.from_dict(json.loads(page.input_value("#position-text")), 0).state(2).tolist() == (
            before.resample(2, 0).state(2).tolist()
        )
        page.keyboard.press("Escape")

        page.route("**/api/**", lambda route: route.abort())
        page.select_option("#viewer", "1")
        expect(page.locator("#viewer")).to_have_value("2")
        page.locator("#scrub").press("End")
        expect(page.locator("#prompt")).to_contain_text("The treasure goes to")
        page.get_by_text("Try again").wait_for()
        page.unroute("**/api/**")
        page.locator("#run").press("Enter")
        expect(page.locator("#move")).to_contain_text(re.compile(r"Move \d of"))


def test_a_seat_that_the_game_lacks_and_the_luck_of_five_seats(tmp_path):
    Replay.of(finished(Rules(5, target_coins=12), 0, record=True), ["x" * 200] * 5).save(tmp_path / "game.json")
    with server("replay", tmp_path / "game.json", "--web") as url, browser_page(390, 720, "400") as page:
        page.goto(f"{url}#?move=3&seat=7&hands=hidden")
        expect(page.locator("#notice")).to_contain_text("no seat 7")
        expect(page.locator("#swings li")).to_have_count(5, timeout=60_000)
        assert page.input_value("#scrub") == "3" and page.evaluate("document.documentElement.scrollWidth") <= 390
    with server("replay", tmp_path / "game.json", "--web", "--seat", 3) as url, browser_page() as page:
        page.goto(f"{url}#?seat=1&hands=open")
        expect(page.locator("#viewer")).to_have_value("3")
        assert page.is_disabled("#open-hands") and not page.locator("#rivals .chip").count()


def test_after_a_restart_no_page_shows_the_old_rules_or_the_old_board():
    with browser_page(errors_expected="Failed to load") as page:
        with server("serve", "--target-coins", 7) as url:
            sit_down(page, url, 2)
            form = page.context.new_page()
            form.goto(url)
            expect(form.locator("#target")).to_have_text("7")
        with server("serve", "--target-coins", 9, port=url.split(":")[2].strip("/")):
            form.click("#open-rules")
            expect(form.locator("#target")).to_have_text("9")
            expect(form.locator("#rulebook")).to_contain_text("hold 9 coins")
            page.locator("#choices button").first.click()
            expect(page.locator("#notice")).to_contain_text("no longer has that game")
            expect(page.locator("main")).to_be_hidden()


def test_a_game_that_is_gone_leaves_no_board_and_a_request_that_hangs_says_so(address):
    with browser_page(390, 720, errors_expected="404") as page:
        sit_down(page, address, 2)
        page.route("**/moves", lambda route: None)
        page.locator("#choices button").first.click()
        expect(page.locator("#notice")).to_contain_text("not answered yet", timeout=8000)
        page.evaluate("location.hash = 'gone'")
        expect(page.locator("#notice")).to_contain_text("no longer has that game")
        expect(page.locator("main")).to_be_hidden()


def test_a_swap_has_its_star_and_its_focus_and_escape_closes_the_rules_alone(address):
    with browser_page() as page:
        page.goto(address)
        while not page.locator("[data-key=card-swap_die][aria-pressed]").count():
            sit_down(page, address, 3)

        def hint_a_swap_with_seat_2(route):
            game = route.fetch().json()
            frame = game["frames"][-1]
            frame["hint"]["action"] = actions.swap_die(2, "black", "black")
            route.fulfill(json=game)

        page.check("#hints")
        page.route("**/api/games/*", hint_a_swap_with_seat_2)
        page.reload()
        for seat in (1, 2):
            settle(page)
            page.locator("[data-key=card-swap_die]").press("Enter")
            page.locator(f"[data-key=rival-{seat}]").press("Enter")
            expect(page.locator(".trade button").first).to_be_focused()
            for side in ("give", "take"):
                page.click(f"[data-key={side}-black]")
            page.click("#open-rules")
            expect(page.locator("#rules")).to_contain_text("1 green, 2 black and 1 red")
            page.keyboard.press("Escape")
            assert page.locator("#choices .primary[data-hinted]").count() == seat - 1
            page.click("[data-key=cancel]")


def test_the_lobby_offers_what_can_play_and_the_table_is_true_of_its_game_and_its_strangers():
    flags = ["--sides", "green=1,1,1,3", "--sides", "red=3,1,1,1", "--players", 3, "--first-player", 2]
    flags += ["--deck", "swap_die=25,steal_card=0", "--starting-cards", 10]
    with server("serve", "train-leader-v0", "--seed", 1, *flags) as url, browser_page(390, 500) as page:
        page.goto(url)
        expect(page.locator("#seats option")).to_have_text(["3", "4", "5"])
        page.select_option("#pace", "0")
        page.select_option("#opponents select >> nth=0", "train-leader-v0")
        page.select_option("#opponents select >> nth=1", "a stranger")
        expect(page.locator("#opponents small").last).to_contain_text("secret habit")
        page.get_by_text("Set sail").click()
        settle(page)
        assert page.evaluate("scrollY") == 0
        expect(page.locator("[data-seat='1']")).to_contain_text("It bombs the richest seat")
        while not page.locator("[data-key=roll]").count():
            click_a_move(page)
        page.click("[data-key=card-swap_die]")
        page.click("[data-key=rival-1]")
        expect(page.locator("#remark")).to_contain_text("green 3, black 2, red 1")


def test_every_mistake_is_listed_and_a_jump_pauses_the_playback(tmp_path):
    replay = Replay.of(finished(Rules(), 0, record=True))
    replay.save(tmp_path / "game.json")
    count = len(review(replay, 0).mistakes)
    with server("replay", tmp_path / "game.json", "--web") as url, browser_page() as page:
        page.goto(url)
        expect(page.locator("#mistakes li")).to_have_count(count, timeout=60_000)
        expect(page.locator("#review")).to_contain_text("The rivals' play")
        page.click("#run")
        page.locator("#mistakes button").last.click()
        shown = page.inner_text("#move")
        page.wait_for_timeout(3000)
        assert count > 5 and page.inner_text("#move") == shown


@pytest.mark.skipif(not FIREFOX and not os.environ.get("CI"), reason="needs Firefox on the PATH")
def test_a_game_and_its_review_in_firefox(address, tmp_path):
    from marionette_driver import By, Wait
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = Marionette(
        bin=FIREFOX, port=port, headless=True, gecko_log=str(tmp_path / "log"), workspace=str(tmp_path)
    )

    def wait_for(selector):
        time.sleep(LOOK_MS / 1000)
        return Wait(browser, 60).until(lambda _: browser.find_elements(By.CSS_SELECTOR, selector))[0]

    try:
        browser.start_session()
        browser.navigate(address)
        wait_for("#pace option[value='0']").click()
        wait_for("#setup:not([hidden]) .primary").click()
        while not browser.find_elements(By.CSS_SELECTOR, "#review:not([hidden])"):
            wait_for("#choices button, #review:not([hidden])").click()
        assert "Luck of dice and cards" in wait_for("#review dl").text
        assert len(browser.find_elements(By.CSS_SELECTOR, "#curve polyline")) == 2
    finally:
        browser.cleanup()
