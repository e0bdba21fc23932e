# ruff: noqa: I001
# The core: ask about games, play many, or play one
from .positions import Positions as Positions
from .game_batch import GameBatch as GameBatch
from .scalar_batch import ScalarBatch as ScalarBatch
from .vector_batch import VectorBatch as VectorBatch
from .single_game import EventContext as EventContext, SingleGame as SingleGame

# Observations and events
from .forms import FLOATS as FLOATS, FORMS as FORMS, Form as Form
from .positions import expanded as expanded
from .log import KINDS as KINDS, NUM_CODES as NUM_CODES, code_of as code_of
from .card_history import DECK as DECK, DISCARDS as DISCARDS, UNSEEN as UNSEEN, sample_history as sample_history

# Facts of the rules, for the bots, the odds and the explanations
from .legal import REROLLS as REROLLS, skulls_allowed as skulls_allowed
from .rule_fields import skulls_payout as skulls_payout
from .chance import below as below, keyed as keyed

# For the seating's kernels and the file formats, which alone work on records
from .state import STORED_FIELDS as STORED_FIELDS, State as State, States as States
from .rule_fields import with_rules as with_rules
from .play import play_move as play_move
from .episodes import ending as ending, reward as reward
from .legal import (
    forced_action as forced_action,
    is_legal as is_legal,
    write_mask as write_mask,
    write_mask_or_pass as write_mask_or_pass,
)
from .forms import write_view as write_view
from .log import log_of as log_of
from .dice_luck import luck_of as luck_of
