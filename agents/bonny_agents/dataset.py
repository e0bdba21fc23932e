"""A policy's games as a Minari dataset."""

import dataclasses
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from bonny_agents.arena.contests import rules_for
from bonny_agents.arena.results import versions
from bonny_agents.policies.loading import is_file, load
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.storage.shipped import shipped_name
from bonny_env import Rules
from bonny_env.adapters import options
from bonny_env.adapters.single_seat_rows import seed_rows
from bonny_env.engine import Array
from bonny_env.policy import AnyPolicy, PolicyLike, name_of
from bonny_env.seating.single_seat import Opponents, SingleSeatBatch
from bonny_env.support import checks
from bonny_env.support.extras import needs_extra

FORMAT = 1
MAX_GAMES = 10_000_000
#: Games in memory at once. All are played to their end, so short ones are not favoured.
_AT_ONCE = 512


def write_dataset(
    policy: PolicyLike,
    dataset_id: str,
    opponents: Opponents = "heuristic",
    rules: Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    observation: str = "float",
    progress: Callable[[int], object] | None = None,
) -> Any:
    """Play the policy in `Bonny-v0`, store its episodes where Minari keeps them, and return the `MinariDataset`.

    The dataset appears whole or not at all, and one that exists raises `FileExistsError`.

    Args:
        dataset_id: `[NAMESPACE/]NAME[-vN]`. The version is 0 if left out.
        opponents, observation: as in the env. `recover_environment` needs opponents that are names or files.
        rules: as in `match`.
        progress: called with the number of games that have just been stored.
    """
    with needs_extra("minari"):  # not before, so that `from bonny_agents import *` does without it
        import minari
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path

    rivals: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
    rules, games = rules_for([policy, *rivals], rules), checks.whole_number("games", games, 1, MAX_GAMES)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    dataset_id, namespace = _checked_id(dataset_id)
    target = get_dataset_path(dataset_id)
    _refuse_if_taken(target, dataset_id)
    player, pool = load(policy, rules), [load(each, rules) for each in rivals]
    form = SingleSeatBatch(1, rules, opponents=pool, observation=observation).form

    with tempfile.TemporaryDirectory(prefix=".bonny-", dir=get_dataset_path().resolve()) as scratch:
        draft = Path(scratch, "dataset")
        draft.mkdir()
        names = [_lasting_name(each, index, draft, target) for index, each in enumerate(rivals)]
        keywords = {"rules": rules.to_dict(), "opponents": names, "observation": form.name}
        spec = None if None in names else dataclasses.replace(gymnasium.spec("Bonny-v0"), kwargs=keywords)
        storage = MinariStorage.new(draft / "data", options.view_space(form), options.action_space(), spec)
        made_by = {
            "policy": name_of(player),
            "opponents": list(map(name_of, pool)),
            "rules": rules.to_dict(),
            "seed": seed,
        }
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": name_of(player),
                "description": f"{name_of(player)} against {', '.join(map(name_of, pool))} in Anne Bonny's Malediction",
                "bonny": {"format": FORMAT, **made_by, "versions": versions()},
            }
        )
        rng = np.random.default_rng(seed)
        for first in range(0, games, _AT_ONCE):
            table = SingleSeatBatch(min(_AT_ONCE, games - first), rules, opponents=pool, observation=observation)
            _store(storage, _episodes(table, player, rng), progress)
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
    table: SingleSeatBatch, policy: AnyPolicy, rng: np.random.Generator
) -> Iterator[tuple[int, dict[str, Array]]]:
    """Each has the seed from which a single env deals it."""
    seeds, choose = rng.integers(2**63, size=len(table.every)).tolist(), table.stand_in(policy)
    seed_rows(table, seeds, table.every)
    table.restart(table.every)
    reports, chosen = [table.report()], list[Array]()
    while len(table.ended()) < len(seeds):
        chosen.append(choose(rng))
        table.act(chosen[-1], skip_ended=True)
        reports.append(table.report())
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
                "infos/seat": np.full(steps + 1, table.seats[row]),
            },
        )


def _checked_id(given: str) -> tuple[str, str | None]:
    """The id with its version, and its namespace."""
    from minari.dataset.minari_dataset import parse_dataset_id

    dataset_id = given if re.search(r"-v\d+$", given) else f"{given}-v0"
    try:
        return dataset_id, parse_dataset_id(dataset_id)[0]
    except ValueError:
        raise ValueError(
            f"a dataset's id is [NAMESPACE/]NAME[-vN], of letters, digits, - and _, and not {checks.shown(given)}"
        ) from None


def _refuse_if_taken(target: Path, dataset_id: str) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"the dataset {dataset_id} exists already, in {target}: give another name or version")


def _lasting_name(opponent: PolicyLike, index: int, draft: Path, target: Path) -> str | None:
    """What will load the same policy later. A file is copied into the dataset."""
    if not isinstance(opponent, str | os.PathLike):
        return None
    if not is_file(opponent):
        return shipped_name(opponent) or os.fspath(opponent)
    copy = f"opponent-{index}.safetensors"
    PolicyFile.load(opponent).save(draft / copy)
    return str(target.resolve() / copy)
