"""Magnetic mirror descent (Sokota et al., 2023) as a loss, judged by exact exploitability in the game without cards.

python examples/magnetic_mirror_descent.py [--steps 3000000]

Each update raises the advantage, less two KL divergences: to the policy that played, and to a fixed "magnet".
"""

import argparse

import bonny_train
from bonny_agents import exact
from bonny_env import Rules


def mirror_descent_loss(batch, outputs):
    extra, metrics = batch.config.extra, bonny_train.ppo_loss(batch, outputs)[1]  # for its value loss
    log_policy = bonny_train.masked_log_softmax(outputs[0], batch.action_mask)
    log_ratio = log_policy.gather(1, batch.action[:, None])[:, 0] - batch.log_probability
    ratio = log_ratio.exp()

    gain = (ratio * batch.advantage) @ batch.weight
    step_kl = (ratio * log_ratio - ratio + 1) @ batch.weight  # estimated from the action that was played
    log_magnet = -batch.action_mask.sum(dim=1, keepdim=True).log()  # all legal actions alike
    magnet_kl = (log_policy.exp() * (log_policy - log_magnet)).sum(dim=1) @ batch.weight

    temperature = extra["temperature"] * (1 - batch.done)  # as it falls, the fixed point nears a Nash equilibrium
    policy_loss = -gain + temperature * magnet_kl + step_kl / extra["step_size"]
    metrics |= {"policy_loss": policy_loss, "magnet_kl": magnet_kl, "step_kl": step_kl}
    return policy_loss + batch.config.value_weight * metrics["value_loss"], metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--out")
    rules, extra, shown = Rules.dice_only(), {"temperature": 0.1, "step_size": 1.0}, set()
    config = bonny_train.Config(rules=rules, extra=extra, eval_against=[], **vars(parser.parse_args()))

    def report(progress):
        if (fifth := int(5 * progress.done)) not in shown:
            shown.add(fifth)
            points = 100 * exact.exploitability(progress.policy, rules)
            print(f"{progress.steps:>10,} steps: a best response gains exactly {points:.2f} points")

    if bonny_train.train(config, loss=mirror_descent_loss, callback=report).interrupted:
        raise SystemExit(130)
    print(f"Against heuristic it gains {100 * exact.exploitability('heuristic', rules):.2f} points.")


if __name__ == "__main__":
    main()
