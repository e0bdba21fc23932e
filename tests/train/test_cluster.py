"""A real cluster of two nodes: this network namespace, and a second one behind a veth pair."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import pytest
from torch import nn

from bonny_agents import PolicyFile, match
from bonny_train import Config, ppo_loss, train
from bonny_train.run.storage.folder import RunFolder

pytestmark = pytest.mark.ray
HEAD, WORKER, PORT = "10.77.0.1", "10.77.0.2", 6390
RAY = str(Path(sys.executable).with_name("ray"))


def bonny(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "bonny_app", *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )


def output(process, status=0):
    printed, _ = process.communicate(timeout=400)
    assert process.returncode == status
    return printed


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture(scope="module")
def cluster():
    """The flags that join it, and the second node's namespace."""
    assert os.environ.get("BONNY_ISOLATED"), "run this through make test-ray"
    started = [subprocess.Popen(["unshare", "--net", "sleep", "3600"], start_new_session=True)]
    namespace = f"/proc/{started[0].pid}/ns/net"
    there = ["nsenter", f"--net={namespace}"]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        try:
            wait_for(lambda: Path(namespace).readlink() != Path("/proc/self/ns/net").readlink())
            subprocess.run(f"ip link add ray0 type veth peer name ray0 netns {started[0].pid}".split(), check=True)
            for prefix, address in (([], HEAD), (there, WORKER)):
                for command in ("link set lo up", f"address add {address}/24 dev ray0", "link set ray0 up"):
                    subprocess.run([*prefix, "ip", *command.split()], check=True)
            patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "1")
            patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))  # the nodes and their clients share it
            patch.setenv("GLOO_SOCKET_IFNAME", "ray0")
            node = [RAY, "start", "--block", "--num-cpus=1", "--object-store-memory=200000000", "--disable-usage-stats"]
            head = [
                *node,
                "--head",
                f"--node-ip-address={HEAD}",
                f"--port={PORT}",
                "--include-dashboard=false",
                f"--temp-dir={folder}",
            ]
            for command in (head, [*there, *node, f"--node-ip-address={WORKER}", f"--address={HEAD}:{PORT}"]):
                started.append(
                    subprocess.Popen(
                        command,
                        stdout=subprocess.PIPE,
                        text=True,
                        start_new_session=True,
                        env=os.environ | {"PYTHONUNBUFFERED": "1"},
                    )
                )
                assert any("Ray runtime started" in line for line in started[-1].stdout)
            yield ["--workers", 2, "--ray-address", f"{HEAD}:{PORT}"], Path(namespace).readlink()
        finally:
            for process in reversed(started):
                os.killpg(process.pid, signal.SIGKILL)  # at SIGTERM a node would drain for 30 s
                process.wait()


def train_workers_in(namespace):
    """Only processes of this test can be in a namespace that it made."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "ns" / "net").readlink() == namespace and b"RayTrainWorker" in (
                process / "cmdline"
            ).read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_the_arena_gives_the_result_of_one_process(cluster):
    def result(*flags):
        data = json.loads(
            output(bonny("arena", "champion", "random", "--target-coins", 4, "--games", 300_000, "--json", *flags))
        )
        return [policy | {"seconds_per_move": None} for policy in data["standings"]]

    assert result(*cluster[0]) == result()


def test_training_learns_and_a_killed_worker_changes_nothing(cluster, tmp_path):
    flags, namespace = cluster
    settings = [
        "--steps",
        600_000,
        "--hidden",
        64,
        "--games",
        128,
        "--minibatch",
        1024,
        "--checkpoint-seconds",
        0.5,
        "--eval-seconds",
        0,
        *flags,
    ]
    output(bonny("train", "--out", tmp_path / "calm", *settings))
    assert json.loads(output(bonny("arena", tmp_path / "calm", "random", "--json")))["win_rate"] > 0.9

    process = bonny("train", "--out", tmp_path / "rough", *settings)
    wait_for(lambda: any(row["steps"] > 200_000 for row in RunFolder(tmp_path / "rough").metrics.rows()))
    (worker,) = train_workers_in(namespace)
    os.kill(worker, signal.SIGKILL)
    output(process)
    assert (tmp_path / "rough" / "policy.safetensors").read_bytes() == (
        tmp_path / "calm" / "policy.safetensors"
    ).read_bytes()
    assert len(list(tmp_path.glob("rough/tensorboard/*"))) == 2  # it did start again


def test_a_policy_with_memory_plays_on_workers_as_it_does_here(cluster, tmp_path):
    output(bonny("train", "--architecture", "gru", "--steps", 1, "--games", 16, "--final-games", 0, "--out", tmp_path))
    results = [
        json.loads(output(bonny("arena", tmp_path, "random", "--games", 500, "--json", *flags)))
        for flags in ([], cluster[0])
    ]
    assert results[0]["interval"] == results[1]["interval"]


def test_workers_train_across_rules_and_resume(cluster, tmp_path):
    flags = ["--vary", "num_players=2,3", "--opponents", "greedy", "--games", 16, "--hidden", 8, "--final-games", 0]
    output(bonny("train", *flags, "--steps", 1, "--out", tmp_path, *cluster[0]))
    output(bonny("train", "--resume", "--steps", 5000, "--out", tmp_path, *cluster[0]))
    stored = PolicyFile.load(tmp_path)
    assert stored.origin["steps"] >= 5000 and stored.rule_range.table_sizes == [2, 3]


def test_workers_train_a_network_and_a_loss_of_the_users_own_and_report_its_fault(cluster, tmp_path):
    class Believer(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Linear(160, 79)

        def forward(self, seen):
            return self.head(seen).split([70, 2, 7], dim=1)

    def belief_loss(batch, outputs):
        loss, metrics = ppo_loss(batch, outputs)
        belief = (outputs[2] - batch.hands[:, 1]).square().mean()
        return loss + batch.config.extra["weight"] * belief, metrics | {"belief": belief}

    settings = {"games": 16, "steps": 5000, "keep_hands": True, "eval_against": [], "opponents": ["greedy=1+random=1"]}
    settings |= {"workers": 2, "ray_address": cluster[0][-1]}
    network, seen = Believer(), []
    before = network.head.weight.detach().clone()
    run = train(settings | {"extra": {"weight": 1}, "out": tmp_path / "good"}, network, seen.append, loss=belief_loss)
    assert run.policy.network is network and not network.head.weight.equal(before) and "belief" in seen[-1].metrics
    with pytest.raises(ValueError, match="the loss belief_loss raised KeyError"):
        train(settings | {"out": tmp_path / "bad"}, Believer(), loss=belief_loss)
    assert PolicyFile.load(tmp_path / "bad").origin["steps"] == 0


def test_workers_train_a_recurrent_network_over_series_and_follow_a_curriculum(cluster, tmp_path):
    class Remembering(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = nn.GRUCell(50, 8), nn.Linear(8, 72)

        def initial_state(self, count):
            return self.head.weight.new_zeros(count, 8)

        def forward(self, seen, events, state):
            state = self.cell(events.sum(dim=1), state)
            return self.head(state).split([70, 2], dim=1), state

    settings = {
        "games": 16,
        "minutes": 0.1,
        "series": 3,
        "series_discount": 1,
        "opponents": ["greedy"],
        "out": tmp_path,
    }
    on_ray = {"workers": 2, "ray_address": cluster[0][-1]}
    run = train(settings | on_ray | {"eval_against": []}, Remembering(), lambda now: now.set_opponents("champion"))
    assert RunFolder(tmp_path).checkpoints.newest().metadata["stage"]["opponents"] == ["champion-v1"]
    here, there = (match(run.policy, "greedy", games=600, series=3, **options) for options in ({}, on_ray))
    assert run.policy.info.remembers_series and here == there and here.by_game.tolist() == there.by_game.tolist()


def test_workers_train_a_coalition(cluster, tmp_path):
    flags = ["--players", 3, "--coalition", 2, "--steps", 1, "--games", 100, "--out", tmp_path, "--json"]
    found = json.loads(output(bonny("exploit", "greedy=1+random=1", *flags, *cluster[0])))
    assert len({PolicyFile.load(each).digest() for each in found["responses"]}) == 2


def test_sigterm_stops_a_run_and_saves_it(cluster, tmp_path):
    flags = [
        "--minutes",
        1000,
        "--eval-seconds",
        1,
        "--hidden",
        16,
        "--checkpoint-seconds",
        1000,
        "--final-games",
        "1e8",
        "--out",
        tmp_path,
    ]
    process = bonny("train", *flags, *cluster[0])
    wait_for(lambda: any(row["seconds"] > 3 for row in RunFolder(tmp_path).metrics.rows()))
    process.terminate()
    assert "Stopped early" in output(process, 130) and PolicyFile.load(tmp_path).origin["steps"] > 0


def test_an_interrupted_run_leaves_nothing_at_work(cluster, tmp_path):
    """A thread that is inside Ray when the driver disconnects can crash the process, or start another Ray."""
    import ray

    def interrupt(progress):
        threads.update(threading.enumerate())
        if progress.seconds > 3:
            raise KeyboardInterrupt

    ray.init(cluster[0][-1], log_to_driver=False)
    try:
        before, threads = set(threading.enumerate()), set()
        settings = {"minutes": 1000, "hidden": [16], "eval_seconds": 1, "workers": 2, "out": str(tmp_path)}
        run = train(settings, callback=interrupt)
        assert run.interrupted and run.steps > 0 and threads <= before
        wait_for(lambda: ray.available_resources().get("CPU") == 2)
    finally:
        ray.shutdown()


def test_a_worker_that_raises_ends_the_run(cluster, tmp_path):
    """Only the first worker measures, so the other one waits for it."""
    flags = ["--eval-steps", 1, "--eval-against", "tests.train.test_cluster:cheat", "--out", tmp_path / "run"]
    process = bonny("train", "--minutes", 1000, "--hidden", 16, *flags, *cluster[0])
    process.communicate(timeout=400)
    assert process.returncode == 2 and "illegal action 69" in next(tmp_path.glob("run/ray/*/failure")).read_text()


def cheat(seen, mask):
    return 69


def test_workers_without_an_address_start_a_local_ray():
    assert os.environ.get("BONNY_ISOLATED"), "run this through make test-ray"
    assert (
        json.loads(output(bonny("arena", "greedy", "greedy", "--games", 100, "--workers", 1, "--json")))["win_rate"]
        == 0.5
    )


def test_each_worker_learns_on_the_gpu_that_ray_gave_it(tmp_path):
    """Ray and Torch are stood in for, since there may be no GPU."""
    from bonny_train.run import cluster

    seen, folder = {}, RunFolder(tmp_path)
    folder.config.touch()
    (notes := cluster._MessageFiles(tmp_path)).interrupt.touch()

    def make(config, *_):
        seen["learner"] = config.device, threading.get_ident()

    def set_device(device):
        seen["torch"] = str(device), threading.get_ident()

    with (
        mock.patch.multiple(cluster, get_device=lambda: "cuda:3", ProcessGroup=mock.DEFAULT),
        mock.patch("torch.cuda.set_device", set_device),
    ):
        cluster._work(Config(device="cuda", threads=1, eval_against=()), folder, notes, "ppo", make)
        wait_for(lambda: "learner" in seen)
    assert seen["learner"] == seen["torch"] and seen["torch"][0] == "cuda:3"
    with pytest.raises(ValueError, match="a GPU of its own"):
        train({"device": "cuda:1", "workers": 2})
