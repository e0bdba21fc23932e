"""Rates a language model behind an OpenAI-compatible server, such as vLLM's, llama.cpp's or a provider's.

pip install openai
python examples/language_model.py --url http://127.0.0.1:8000/v1 --model NAME --games 100 --journal match.jsonl

A key is taken from OPENAI_API_KEY. With a journal, the same command goes on after Ctrl-C or an outage.
"""

import argparse
import email.utils
import os
import sys
import time

import openai

from bonny_agents import TextPolicy, match
from bonny_env import PolicyError, Rules

parser = argparse.ArgumentParser()
parser.add_argument("--url", required=True)
parser.add_argument("--model", required=True)
parser.add_argument("--games", type=int, default=100)
parser.add_argument("--journal")
parser.add_argument("--patience", type=float, default=600, help="seconds to pause for a server that keeps failing")
options = parser.parse_args()

#: How servers say that a reply ended by itself, and that the model's own reply was cut off or withheld.
FINISHED, NO_ANSWER = ("stop", "eos", "eos_token", "stop_sequence"), ("length", "content_filter")

# TextPolicy repeats a call itself, so that every pause counts toward its patience.
key = os.environ.get("OPENAI_API_KEY") or "none"
client = openai.OpenAI(base_url=options.url, api_key=key, timeout=300, max_retries=0)


def seconds_to_wait(retry_after: str) -> float:
    """That header has a number of seconds, or a date."""
    if date := email.utils.parsedate_tz(retry_after):
        return max(email.utils.mktime_tz(date) - time.time(), 0)
    return float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else 0


def complete(prompt: str) -> str | None:
    try:
        response = client.chat.completions.create(model=options.model, messages=[{"role": "user", "content": prompt}])
    except openai.APIStatusError as error:
        if error.status_code in (408, 409, 429) or error.status_code >= 500:
            error.retry_after = seconds_to_wait(error.response.headers.get("retry-after", ""))
            raise  # it may pass, so TextPolicy calls again
        raise PolicyError(f"the server refused the request: {error}") from error
    choice = response.choices[0]
    if choice.finish_reason not in FINISHED + NO_ANSWER:
        raise ConnectionError(f"the reply broke off, with the finish_reason {choice.finish_reason!r}")
    return choice.message.content if choice.finish_reason in FINISHED else None


policy = TextPolicy(complete, Rules(), name=options.model, patience=options.patience)
try:
    print(match(policy, "heuristic", Rules(), options.games, adjust=True, journal=options.journal))
except PolicyError as error:
    sys.exit(f"error: {error}")
