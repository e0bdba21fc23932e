from . import exact as exact, text as text
from .advice import Advice as Advice, advise as advise
from .arena.comparison import Verdict as Verdict, compare as compare
from .arena.contests import match as match, tournament as tournament
from .arena.crosstable import Crosstable as Crosstable, crossplay as crossplay
from .arena.payoff_table import Payoffs as Payoffs, payoffs as payoffs
from .arena.results import Adjusted as Adjusted, Recording as Recording, Result as Result, Standing as Standing
from .arena.review.rating import Records as Records, rate_replays as rate_replays
from .arena.review.reviews import Review as Review, review as review
from .dataset import write_dataset as write_dataset
from .policies.language.prompts import Situation as Situation
from .policies.language.text_policy import TextPolicy as TextPolicy
from .policies.loading import RulesMismatchWarning as RulesMismatchWarning, load as load
from .policies.mixture import Mixture as Mixture
from .policies.search import Search as Search
from .storage.policy_file import PolicyFile as PolicyFile
from .suite.comparison import TrackComparison as TrackComparison, compare_reports as compare_reports
from .suite.report import Report as Report
from .suite.report_file import read_report as read_report
from .suite.runner import benchmark as benchmark
from .suite.scores import Score as Score
from .suite.side_by_side import draw_gaps as draw_gaps
from .suite.tasks import training_rules as training_rules
