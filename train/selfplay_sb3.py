"""Train MaskablePPO against a pool of its own earlier versions. Needs the [sb3] extra.

python train/selfplay_sb3.py [CONFIG.toml]
"""

import sys

from bonny_train import Config, train
from selfplay import report

if __name__ == "__main__":
    config = Config.from_file(sys.argv[1]) if len(sys.argv) > 1 else Config(minutes=3)
    run = train(config.updated({"algo": "sb3"}), callback=report)
    print(run)
    sys.exit(130 if run.interrupted else 0)
