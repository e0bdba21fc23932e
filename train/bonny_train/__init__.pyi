from .best_response import Exploitation as Exploitation, exploit as exploit
from .networks.mlp import TorchPolicy as TorchPolicy, load_module as load_module
from .run.config import Config as Config
from .run.monitor import Progress as Progress
from .training import Run as Run, stored_config as stored_config, train as train
