"""Rates a small chat model from Hugging Face in a short game. Needs `transformers`.

python examples/hugging_face.py [--model NAME] [--games N]
"""

import argparse
import re

from transformers import AutoModelForCausalLM, AutoTokenizer

from bonny_agents import TextPolicy, match
from bonny_env import Rules

parser = argparse.ArgumentParser()
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--games", type=int, default=20)
options = parser.parse_args()
tokenizer = AutoTokenizer.from_pretrained(options.model)
model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")


def complete(prompt: str) -> str:
    """A model this small follows the format only if its answer is begun for it, and ended after the number."""
    chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Answer:"}]
    inputs = tokenizer.apply_chat_template(chat, continue_final_message=True, return_dict=True, return_tensors="pt")
    output = model.generate(**inputs, max_new_tokens=4, do_sample=False)
    number = re.match(r"\s*\d+", tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))
    return f"Answer:{number[0]}" if number else ""


rules = Rules.dice_only(target_coins=5)
policy = TextPolicy(complete, rules, retries=1, concurrency=1, events=12, name=options.model)
print(match(policy, "random", rules, options.games))
print(f"{policy.choices - policy.defaults_played} legal answers at {policy.choices} choices")
