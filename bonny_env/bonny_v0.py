"""These are the PettingZoo envs, under PettingZoo's usual names.

After `import bonny_env`, both envs are in PettingZoo's registry as "bonny_env/bonny-v0".
"""

from bonny_env.adapters.aec import BonnyAECEnv
from bonny_env.adapters.parallel import BonnyParallelEnv

__all__ = ["env", "parallel_env", "raw_env"]

env = raw_env = BonnyAECEnv
parallel_env = BonnyParallelEnv
