# ruff: noqa: I001
# The core: ask about games, play many, or play one
from .positions import Positions as Positions
from .batches.game_batch import GameBatch as GameBatch
from .batches.scalar_batch import ScalarBatch as ScalarBatch
from .batches.vector_batch import VectorBatch as VectorBatch
from .single_game import EventContext as EventContext, SingleGame as SingleGame

# Observations and events
from .views.forms import FLOATS as FLOATS, FORMS as FORMS, Form as Form
from .positions import expanded as expanded
from .record.event_ring import KINDS as KINDS, NUM_CODES as NUM_CODES, code_of as code_of
from .hidden_cards.card_history import (
    DECK as DECK,
    DISCARDS as DISCARDS,
    UNSEEN as UNSEEN,
    sample_history as sample_history,
)

# Facts of the rules, for the bots, the odds and the explanations
from .scalar_rules.legal import REROLLS as REROLLS, skulls_allowed as skulls_allowed
from .scalar_rules.outcomes import skulls_payout as skulls_payout
from .scalar_rules.chance import below as below, keyed as keyed

# For the seating's kernels and the file formats, which alone work on records
from .record.state import STORED_FIELDS as STORED_FIELDS, State as State, States as States
from .record.rule_fields import with_rules as with_rules
from .scalar_rules.play import play_move as play_move
from .scalar_rules.episodes import ending as ending, reward as reward
from .scalar_rules.legal import (
    forced_action as forced_action,
    is_legal as is_legal,
    write_mask as write_mask,
    write_mask_or_pass as write_mask_or_pass,
)
from .views.forms import write_view as write_view
from .record.event_ring import log_of as log_of, tell as tell, unread_events as unread_events
from .scalar_rules.dice_luck import luck_of as luck_of
