from .algorithms.ppo.loss import masked_log_softmax as masked_log_softmax, ppo_loss as ppo_loss
from .algorithms.ppo.minibatches import Minibatch as Minibatch
from .best_response import Exploitation as Exploitation, exploit as exploit
from .curves import draw_curves as draw_curves
from .networks.expand import Expand as Expand
from .networks.loading import load_module as load_module
from .networks.mlp import mlp_file as mlp_file
from .networks.modules import TorchPolicy as TorchPolicy
from .networks.state import arrays_of as arrays_of, load_arrays as load_arrays
from .run.learner import Learner as Learner
from .run.monitor import Progress as Progress
from .run.recorder import RunRecorder as RunRecorder
from .run.resuming import stored_config as stored_config
from .run.settings.config import Config as Config
from .training import Run as Run, train as train
