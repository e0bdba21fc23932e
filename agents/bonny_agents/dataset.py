"""A policy's games as a Minari dataset."""

import dataclasses
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from bonny_agents.arena.conditions import by_label, versions
from bonny_agents.arena.lineups import rivals_in, rules_for
from bonny_agents.arena.play.tally import invalid_rates_of
from bonny_agents.policies.loading import as_mixture, is_file, load
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import shipped_name
from bonny_env import Rules
from bonny_env.adapters import options
from bonny_env.adapters.single_seat_rows import seed_rows
from bonny_env.policy import AnyPolicy, PolicyLike, name_of
from bonny_env.render.move_log import unanswered
from bonny_env.seating.single_seat import SingleSeatBatch
from bonny_env.support import Array, checks, distinct_labels, needs_extra

FORMAT = 1
#: The version of Minari whose layout is written. Later ones read it too, and an earlier one refuses a later number.
MINARI_LAYOUT = "0.5.4"
MAX_GAMES = 10_000_000
MAX_OPPONENT_BYTES = 20 * 2**20
#: Games in memory at once. All are played to their end, so short ones are not favoured.
_AT_ONCE = 512


def write_dataset(
    policy: PolicyLike,
    dataset_id: str,
    opponents: PolicyLike | Sequence[PolicyLike] = "heuristic",
    rules: Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    observation: str = "float",
    progress: Callable[[int], object] | None = None,
) -> Any:
    """Play the policy in "Bonny-v0", store its episodes where Minari keeps them, and return the `MinariDataset`.

    It needs the [minari] extra. The dataset appears whole or not at all, and one that exists raises `FileExistsError`.
    The metadata's key "bonny" has the policies, the rules, the seed, the versions, and any language model's invalid
    rate.

    Args:
        dataset_id: This is `[NAMESPACE/]NAME[-vN]`, and the version is 0 if left out. No namespace may be named "data",
            since Minari takes a folder of that name for a dataset.
        opponents: These are as in `BonnyEnv`. An opponent's file of up to 20 MB is stored inside the dataset. With an
            opponent that is a Python object, `recover_environment` does not work.
        rules, seed: These are as in `match`.
        games: The dataset gets so many episodes, up to 10,000,000.
        observation: This is "float" or "compact".
        progress: This is called with the number of games that have just been stored.
    """
    with needs_extra("minari"):  # not before, so that `from bonny_agents import *` does without it
        import minari
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path

    rivals = rivals_in(opponents)
    rules = rules_for([policy, *rivals], rules)
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    dataset_id, namespace = _checked_id(dataset_id)
    target = get_dataset_path(dataset_id)
    _refuse_if_taken(target, dataset_id)
    player, pool = load(policy, rules), [load(each, rules) for each in rivals]
    form = SingleSeatBatch(1, rules, opponents=pool, observation=observation).form
    lasting = [_for_the_spec(each) for each in rivals]
    #: By the id of each policy, as in a `Tally`.
    defaults: dict[int, Array] = defaultdict(lambda: np.zeros(2, int))

    with tempfile.TemporaryDirectory(prefix=".bonny-", dir=get_dataset_path().resolve()) as scratch:
        draft = Path(scratch, "dataset")
        draft.mkdir()
        keywords = {"rules": rules.to_dict(), "opponents": lasting, "observation": form.name}
        spec = None if None in lasting else dataclasses.replace(gymnasium.spec("Bonny-v0"), kwargs=keywords)
        storage = MinariStorage.new(draft / "data", options.view_space(form), options.action_space(), spec)
        storage.update_metadata({"dataset_id": dataset_id, "minari_version": MINARI_LAYOUT})
        rng = np.random.default_rng(seed)
        for first in range(0, games, _AT_ONCE):
            batch = SingleSeatBatch(min(_AT_ONCE, games - first), rules, opponents=pool, observation=observation)
            _store(storage, _episodes(batch, player, rng), progress)
            for seated in batch.players:
                defaults[id(seated.policy)] += seated.defaults.sum(axis=(0, 1))
        policies = [player, *pool]
        rates = invalid_rates_of(policies, (defaults[id(each)] for each in policies))
        storage.update_metadata(_provenance([name_of(each) for each in policies], rates, rules, seed))
        if namespace is not None and namespace not in list_local_namespaces():
            create_namespace(namespace)
        _refuse_if_taken(target, dataset_id)
        draft.rename(target)
    return minari.load_dataset(dataset_id)


def _store(
    storage: Any, episodes: Iterator[tuple[int, dict[str, Array]]], progress: Callable[[int], object] | None
) -> None:
    """In Minari's HDF5 layout. Its own writer counts all episodes for each new one, which takes quadratic time."""
    import h5py

    count, steps = storage.total_episodes, storage.total_steps
    with h5py.File(storage.data_path / "main_data.hdf5", "a", track_order=True) as file:
        for seed, arrays in episodes:
            group = file.create_group(f"episode_{count}")
            group.attrs.update(id=count, seed=seed, total_steps=len(arrays["actions"]))
            for name, array in arrays.items():
                group[name] = array
            count, steps = count + 1, steps + len(arrays["actions"])
            if progress:
                progress(1)
    storage.update_metadata(
        {"total_episodes": int(count), "total_steps": int(steps), "dataset_size": storage.get_size()}
    )


def _episodes(
    batch: SingleSeatBatch, policy: AnyPolicy, rng: np.random.Generator
) -> Iterator[tuple[int, dict[str, Array]]]:
    """Each has the seed from which a single env deals it."""
    seeds, choose = rng.integers(2**63, size=len(batch.every)).tolist(), batch.chooser_for(policy)
    seed_rows(batch, seeds, batch.every)
    batch.restart(batch.every)
    reports, chosen = [batch.report()], list[Array]()
    while len(batch.ended()) < len(seeds):
        chosen.append(choose(rng))
        batch.act(chosen[-1], skip_ended=True)
        reports.append(batch.report())
    seen, masks, rewards, terminated, truncated = (np.stack(arrays, axis=1) for arrays in zip(*reports, strict=True))
    actions, lengths = np.stack(chosen, axis=1), (terminated | truncated).argmax(axis=1)
    for row, steps in enumerate(lengths.tolist()):
        yield (
            seeds[row],
            {
                "observations": seen[row, : steps + 1],
                "actions": actions[row, :steps],
                "rewards": rewards[row, 1 : steps + 1],
                "terminations": terminated[row, 1 : steps + 1],
                "truncations": truncated[row, 1 : steps + 1],
                "infos/action_mask": masks[row, : steps + 1],
                "infos/seat": np.full(steps + 1, batch.seats[row]),
            },
        )


def _checked_id(given: str) -> tuple[str, str | None]:
    """The id with its version, and its namespace."""
    from minari.dataset.minari_dataset import parse_dataset_id

    dataset_id = given if re.search(r"-v\d+$", given) else f"{given}-v0"
    try:
        namespace = parse_dataset_id(dataset_id)[0]
    except ValueError:
        raise ValueError(
            f"a dataset's id is [NAMESPACE/]NAME[-vN], of letters, digits, - and _, with two or more in a namespace, "
            f"and not {checks.shown(given)}"
        ) from None
    if "data" in (namespace or "").lower().split("/"):
        raise ValueError(
            f'{given}: no namespace can be named "data", or Minari takes the folder above it for a dataset'
        )
    return dataset_id, namespace


def _refuse_if_taken(target: Path, dataset_id: str) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"the dataset {dataset_id} exists already, in {target}: give another name or version")
    for folder in target.parents[: dataset_id.count("/")]:
        if (folder / "data").exists():
            raise ValueError(f"{folder} is a dataset, so Minari would find none inside it: give another namespace")


def _for_the_spec(opponent: PolicyLike | PolicyFile) -> Any:
    """What will load the same policy later, or None. A file goes in whole: an env is not told where its dataset is."""
    if mixture := as_mixture(opponent):
        lasting = [[_for_the_spec(member), chance] for member, chance in mixture.members]
        return None if any(member is None for member, _ in lasting) else {"mixture": lasting}
    if isinstance(opponent, str | os.PathLike) and not is_file(opponent):
        return shipped_name(opponent) or os.fspath(opponent)
    stored = PolicyFile.load(opponent) if isinstance(opponent, str | os.PathLike) else opponent
    if not isinstance(stored, PolicyFile):
        return None
    if sum(array.nbytes for array in stored.weights.values()) > MAX_OPPONENT_BYTES:
        raise ValueError(
            f"an opponent's file goes into the dataset, and may have at most {MAX_OPPONENT_BYTES // 2**20} MB: "
            "give a larger one as a loaded policy, or as module:attribute"
        )
    return stored.to_dict()


def _provenance(names: list[str], rates: list[float | None], rules: Rules, seed: int) -> dict[str, object]:
    """The metadata that says who played, with their invalid rates. The first policy is the dataset's own."""
    player, *opponents = (
        name if rate is None else f"{name} ({unanswered(rate)})" for name, rate in zip(names, rates, strict=True)
    )
    made_by = {"policy": names[0], "opponents": names[1:], "rules": rules.to_dict(), "seed": seed}
    made_by["invalid_rates"] = by_label(distinct_labels(names), rates)
    return {
        "algorithm_name": player,
        "description": f"{player} against {', '.join(opponents)} in Anne Bonny's Malediction",
        "bonny": {"format": FORMAT, **made_by, "versions": versions()},
    }
