"""The example's client, against a server that fails as real ones do."""

import runpy
import sys
import threading
import time

import pytest

from tests.chat_server import chat_server, failed, said
from tests.table import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:a call of")]


@pytest.fixture
def rate(monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(url, *flags):
        monkeypatch.setattr(sys, "argv", ["", "--url", url, "--model", "m", "--games", "2", *map(str, flags)])
        runpy.run_path(str(ROOT / "examples" / "language_model.py"))
        return capsys.readouterr().out

    return run


def test_a_finished_match_is_printed_again_without_a_call(rate, tmp_path):
    with chat_server(lambda *_: said("With 2 skulls I might bust.\n\n**Answer:** 1")) as (url, requests):
        printed, calls = rate(url, "--journal", tmp_path / "j"), len(requests)
        assert rate(url, "--journal", tmp_path / "j") == printed and len(requests) == calls > 20
    assert {(each["path"], each["key"], each["model"]) for each in requests} == {
        ("/v1/chat/completions", "Bearer secret", "m")
    }
    assert "no legal answer at 0.0%" in printed and "without luck" in printed


def test_rate_limits_cut_off_replies_and_empty_ones_change_no_move(rate):
    times = {}

    def reply(number, prompt):
        times[number] = time.monotonic()
        if number == 1:
            return failed(429, "slow down", Retry_After="1")
        if "Your last reply was empty, or was cut off" in prompt:
            return said("Answer: 2")
        return [said("Answer: 1", "length"), said(None), said(""), said("Answer: 2")][number % 4]

    with chat_server(lambda *_: said("Answer: 2")) as (url, _), chat_server(reply) as (flaky, _):
        assert rate(flaky) == rate(url)
    assert times[2] - times[1] >= 1


def test_a_reply_that_broke_off_is_called_again_and_never_read(rate):
    def reply(number, _):
        return said("Answer: 1", "abort") if number == 26 else said("Answer: 2")

    with chat_server(lambda *_: said("Answer: 2")) as (url, whole), chat_server(reply) as (flaky, requests):
        assert rate(flaky) == rate(url) and len(requests) == len(whole) + 1


def test_a_long_wait_is_obeyed_within_patience(rate, monkeypatch):
    waits, wait = [], threading.Event.wait

    def note(event, timeout=None):
        return waits.append(timeout) if timeout == 150 else wait(event, timeout)

    def reply(number, _):
        return failed(429, "slow down", Retry_After="150") if number == 1 else said("Answer: 2")

    monkeypatch.setattr(threading.Event, "wait", note)
    with chat_server(reply) as (url, _):
        assert "without luck" in rate(url) and waits == [150]
    with chat_server(reply) as (url, _), pytest.raises(SystemExit, match="pause of 150 s, which needs more patience"):
        rate(url, "--patience", 100)


def test_an_outage_stops_the_match_and_its_journal_keeps_only_what_the_model_played(rate, tmp_path):
    is_down, journal = False, tmp_path / "journal"

    def reply(*_):
        return failed(503, "the GPU fell over", Retry_After_Ms="1") if is_down else said("2")

    with chat_server(reply) as (url, _):
        rate(url, "--journal", journal)
        is_down, before = True, journal.read_bytes()
        with pytest.raises(SystemExit, match="the GPU fell over"):
            rate(url, "--journal", journal, "--games", 4, "--patience", 0.3)
        assert journal.read_bytes() == before
        is_down = False
        assert rate(url, "--journal", journal, "--games", 4) == rate(url, "--games", 4)


def test_a_refused_request_stops_it_at_once_with_the_servers_reason(rate):
    with chat_server(lambda *_: failed(400, "the prompt is too long")) as (url, requests):
        with pytest.raises(SystemExit, match="the prompt is too long"):
            rate(url)
        assert len(requests) == 1
