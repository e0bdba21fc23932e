from . import exact as exact
from .advice import Advice as Advice, advise as advise
from .arena.contests import match as match, tournament as tournament
from .arena.results import Recording as Recording, Result as Result, Standing as Standing
from .dataset import write_dataset as write_dataset
from .policies.loading import RulesMismatchWarning as RulesMismatchWarning, load as load
from .policies.search import Search as Search
from .storage.policy_file import PolicyFile as PolicyFile
