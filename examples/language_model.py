"""Rates a language model behind an OpenAI-compatible server, such as vLLM's, llama.cpp's or a provider's.

pip install openai
python examples/language_model.py --url http://127.0.0.1:8000/v1 --model NAME --games 100 --journal match.jsonl

A key is taken from OPENAI_API_KEY. With a journal, the same command goes on after Ctrl-C or an outage.
"""

import argparse
import os
import sys

import openai

from bonny_agents import TextPolicy, match
from bonny_env import PolicyError, Rules

parser = argparse.ArgumentParser()
parser.add_argument("--url", required=True)
parser.add_argument("--model", required=True)
parser.add_argument("--games", type=int, default=100)
parser.add_argument("--journal")
parser.add_argument("--patience", type=float, default=60, help="seconds to pause for a server that keeps failing")
options = parser.parse_args()

# The client itself repeats a call twice, and waits as long as a rate limit's Retry-After asks, up to two minutes.
client = openai.OpenAI(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=300)


def complete(prompt: str) -> str | None:
    try:
        response = client.chat.completions.create(model=options.model, messages=[{"role": "user", "content": prompt}])
    except openai.APIStatusError as error:
        if error.status_code in (408, 409, 429) or error.status_code >= 500:
            raise  # it may pass, so TextPolicy calls again
        raise PolicyError(f"the server refused the request: {error}") from error
    choice = response.choices[0]
    return None if choice.finish_reason in ("length", "content_filter") else choice.message.content


policy = TextPolicy(complete, Rules(), name=options.model, patience=options.patience)
try:
    print(match(policy, "heuristic", Rules(), options.games, adjust=True, journal=options.journal))
except PolicyError as error:
    sys.exit(f"error: {error}")
