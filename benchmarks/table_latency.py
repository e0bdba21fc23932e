"""How long the browser waits for a move: the champions' replies and the next hint, over HTTP on loopback.

The peer is the same server's reply for a static file.

python benchmarks/table_latency.py
"""

import re
import subprocess
import sys
import time

import httpx
import numpy as np
from timing import machine


def measure(client: httpx.Client, seats: int) -> None:
    moves, files = [], []
    for _ in range(5):
        game = client.post("api/games", json={"opponents": ["champion"] * (seats - 1)}).json()
        frame = game["frames"][-1]
        while frame["legal"]:
            move, start = {"number": frame["number"], "action": frame["hint"]["action"]}, time.perf_counter()
            frame = client.post(f"api/games/{game['id']}/moves", json=move).json()["frames"][-1]
            middle = time.perf_counter()
            client.get("icon.svg")
            moves.append(1000 * (middle - start))
            files.append(1000 * (time.perf_counter() - middle))
    median, worst, peer = np.median(moves), max(moves), np.median(files)
    print(
        f"{seats} seats, {len(moves)} moves: median {median:.1f} ms, slowest {worst:.1f} ms; "
        f"a file {peer:.1f} ms, {median / peer:.1f}x"
    )


def main() -> None:
    print(machine())
    with subprocess.Popen(
        [sys.executable, "-m", "bonny_app", "serve", "--port", "0", "--seed", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                for seats in (2, 5):
                    measure(client, seats)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
