"""Rates a language model behind an OpenAI-compatible server, such as vLLM's, llama.cpp's or a provider's.

python examples/language_model.py --url http://127.0.0.1:8000/v1 --model NAME --games 100 --journal match.jsonl

A key is taken from OPENAI_API_KEY. With a journal, the same command goes on after Ctrl-C.
"""

import argparse
import json
import os
import urllib.request

from bonny_agents import TextPolicy, match
from bonny_env import Rules

parser = argparse.ArgumentParser()
parser.add_argument("--url", required=True)
parser.add_argument("--model", required=True)
parser.add_argument("--games", type=int, default=100)
parser.add_argument("--journal")
options = parser.parse_args()


def complete(prompt: str) -> str:
    body = {"model": options.model, "messages": [{"role": "user", "content": prompt}]}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', '')}"}
    request = urllib.request.Request(f"{options.url.rstrip('/')}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=300) as response:
        return json.load(response)["choices"][0]["message"]["content"]


policy = TextPolicy(complete, Rules(), name=options.model)
print(match(policy, "heuristic", Rules(), options.games, adjust=True, journal=options.journal))
