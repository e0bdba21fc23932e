"""Trains a small chat model on exact move values with TRL's GRPO, and rates it under rules that it has not seen.

make .venv-trl
.venv-trl/bin/python examples/trl_grpo.py [--model NAME] [--steps 60] [--test-rows 200] [--out FOLDER]
"""

import argparse

import torch
from datasets import Dataset
from scipy import stats
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from bonny_agents import text
from bonny_env import RuleRange, Rules

#: An answer is a number of up to two digits.
ANSWER_TOKENS = 2

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=100, help="each learns from 2 positions, with 4 answers to each")
parser.add_argument("--test-rows", type=int, default=200)
parser.add_argument("--layers", type=int, default=6, help="only so many of the last layers learn, to save time")
parser.add_argument("--out", default="runs/grpo", help="where the model is saved")
options = parser.parse_args()

# With two players and no cards, every value is exact.
dice = {"green": "playable", "black": "playable", "red": "playable"}
rules = RuleRange(Rules.dice_only(), {"target_coins": "5..10", "sides": dice}).draw(50, 0)
train_rows = text.decisions(rules, 2 * options.steps, split="train")
test_rows = text.decisions(rules, options.test_rows, split="test")

tokenizer = AutoTokenizer.from_pretrained(options.model)
# A model this small gives no readable answer unless its reply is begun for it. Then GRPO would have nothing to compare.
tokenizer.chat_template += "{% if add_generation_prompt %}Answer: {% endif %}"
model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
model.requires_grad_(False)
model.model.layers[-options.layers :].requires_grad_(True)


@torch.no_grad()
def complete(prompt: str) -> str:
    chat = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    output = model.eval().generate(**inputs.to(model.device), max_new_tokens=ANSWER_TOKENS, do_sample=False)
    return tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


config = GRPOConfig(
    output_dir=options.out,
    max_steps=options.steps,
    num_generations=4,
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    max_completion_length=ANSWER_TOKENS,
    learning_rate=3e-5,
    # Dividing by a group's spread would make the gap between two good moves count as much as a blunder.
    scale_rewards="none",
    bf16=False,
    activation_checkpointing=False,
    logging_steps=2,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(
    model,
    reward_funcs=text.move_reward,
    args=config,
    train_dataset=Dataset.from_list(train_rows),
    processing_class=tokenizer,
)

before = text.regret(complete, test_rows, concurrency=1)
print(f"Before training, under held-out rules:\n{before}", flush=True)
trainer.train()
trainer.save_model()
after = text.regret(complete, test_rows, concurrency=1)
print(f"After training:\n{after}")
low, high = stats.ttest_rel(after.by_row, before.by_row).confidence_interval()
print(f"The regret changed by {100 * (after.mean - before.mean):+.2f} points ({100 * low:+.2f} to {100 * high:+.2f}).")
