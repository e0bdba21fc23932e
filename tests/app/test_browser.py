"""Real Chromium, against a real server on loopback."""

import dataclasses
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from bonny_env import Rules
from bonny_env.replay import Replay
from tests.table import finished

CHROMIUM = os.environ.get("BONNY_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on the PATH"),
]
MY_MOVE = "body[data-state=choosing], body[data-state=over]"


@contextmanager
def server(*arguments):
    command = [sys.executable, "-m", "bonny_app", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            process.terminate()


@contextmanager
def browser_page(width=1280, height=800):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        page, errors = (
            browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce").new_page(),
            [],
        )
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture(scope="module")
def address():
    with server("serve", "--seed", 1, "--target-coins", 12, "--deck", "forbidden=20,swap_die=20") as url:
        yield url


def sit_down(page, url, seats):
    page.goto(url)
    page.select_option("#pace", "0")
    page.select_option("#seats", str(seats))
    page.select_option("#opponents select >> nth=0", "heuristic")
    page.get_by_text("Set sail").click()
    page.wait_for_selector(MY_MOVE)


def click_a_move(page):
    """Plays a card where it can, and rerolls where it can. Returns what it clicked first."""
    keys = page.eval_on_selector_all("#board button:enabled", "all => all.map(each => each.dataset.key)")
    first = next(
        (key for kind in ("card-swap_die", "card", "throw", "pirate") for key in keys if key.startswith(kind)), keys[0]
    )
    page.click(f"button[data-key={first}]")
    if first == "card-swap_die":
        page.click("button[data-key=die-0-3]")
        page.click("button[data-key=die-1-0]")
    elif first.startswith("throw"):
        page.click("button[data-key=reroll]")
    elif first == "card-rotate":
        page.click("button[data-key=rotate_next]")
    elif first in ("card-steal_card", "card-swap_all"):
        page.click("button.pirate >> nth=-1")
    page.wait_for_selector(MY_MOVE)
    return first


@pytest.mark.parametrize(("seats", "width"), [(2, 1280), (5, 375)])
def test_whole_games_by_clicking(address, seats, width):
    with browser_page(width) as page:
        clicked = set()
        for _ in range(5):
            sit_down(page, address, seats)
            page.check("#hints")
            while page.get_attribute("body", "data-state") != "over":
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                clicked.add(click_a_move(page))
            expect(page.locator("#prompt")).to_contain_text("the treasure")
            if {"card-forbidden", "card-swap_die"} <= clicked:
                break
        assert {"card-forbidden", "card-swap_die", "roll"} <= clicked
        with page.expect_download() as download:
            page.get_by_text("Save the replay").click()
        assert Replay.load(download.value.path()).game().is_over


def test_a_whole_game_by_keyboard(address):
    with browser_page() as page:
        sit_down(page, address, 2)
        for _ in range(400):
            if page.get_attribute("body", "data-state") != "over":
                page.keyboard.press("Enter")
                page.wait_for_selector(MY_MOVE)
        expect(page.locator("#prompt")).to_contain_text("the treasure")


def test_a_reload_keeps_the_game_and_another_tab_has_its_own(address):
    with browser_page() as page:
        sit_down(page, address, 3)
        click_a_move(page)
        before, other = page.inner_text("#board"), page.context.new_page()
        sit_down(other, address, 2)
        click_a_move(other)
        page.reload()
        page.wait_for_selector(MY_MOVE)
        assert page.inner_text("#board") == before
        assert (page.locator(".seat").count(), other.locator(".seat").count()) == (3, 2)


def test_a_replay_has_its_curve_and_its_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>"
    dataclasses.replace(Replay.of(finished(Rules(3), 0, record=True)), names=("a", name, "c")).save(
        tmp_path / "game.json"
    )
    with server("replay", tmp_path / "game.json", "--web") as url, browser_page() as page:
        page.goto(url)
        expect(page.locator("[data-seat='1'] .name small")).to_have_text(name)
        assert page.locator("#curve polyline").count() == 3
        assert page.locator("#rivals .chip").count() > 0
        page.select_option("#viewer", "2")
        expect(page.locator("#rivals .chip")).to_have_count(0)
        page.locator("#scrub").press("End")
        expect(page.locator("#prompt")).to_contain_text("wins the treasure")
