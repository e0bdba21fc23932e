# ruff: noqa: I001
# Compiling
from .jit import (
    IS_COMPILED as IS_COMPILED,
    Array as Array,
    bound as bound,
    byte as byte,
    callback as callback,
    kernel as kernel,
    plain as plain,
    rows_from as rows_from,
    rule as rule,
    running_time as running_time,
    wide as wide,
)
from .blocks import (
    copy_record as copy_record,
    count_bits as count_bits,
    fetch_ahead as fetch_ahead,
    laid_over as laid_over,
    pack_bits as pack_bits,
)
from .capacity import WORD as WORD

# Records: one game, many, and those that were not reached by play
from .state import (
    ALL_SLOTS as ALL_SLOTS,
    COLOUR_IN_SLOT as COLOUR_IN_SLOT,
    NO_FACE as NO_FACE,
    NOBODY as NOBODY,
    STORED_FIELDS as STORED_FIELDS,
    State as State,
    States as States,
)
from .solo import Glance as Glance, Solo as Solo
from .rows import Rows as Rows
from .records import (
    admit as admit,
    blank as blank,
    completed as completed,
    put as put,
    redealt as redealt,
    reseeded as reseeded,
    take as take,
)

# Observations
from .layout import (
    COMPACT as COMPACT,
    COMPACT_FIELDS as COMPACT_FIELDS,
    COMPACT_SIZE as COMPACT_SIZE,
    FIELDS as FIELDS,
    SIZE as SIZE,
    STATE_FIELDS as STATE_FIELDS,
    STATE_SIZE as STATE_SIZE,
    VERSION as VERSION,
    VIEW as VIEW,
    Field as Field,
    used_size as used_size,
)
from .forms import FLOATS as FLOATS, FORMS as FORMS, Form as Form, write_view as write_view
from .floats import FLOAT_TABLES as FLOAT_TABLES, LEVEL as LEVEL, View as View
from .rows import (
    choices_in as choices_in,
    expanded as expanded,
    seats_in_view as seats_in_view,
    states_of as states_of,
    views_of as views_of,
)
from .decode import records_seen_in as records_seen_in

# Events
from .log import (
    COUNT as COUNT,
    HEADER as HEADER,
    KINDS as KINDS,
    NEVER as NEVER,
    NUM_CODES as NUM_CODES,
    TOLD as TOLD,
    admit_logs as admit_logs,
    code_of as code_of,
    log_of as log_of,
)

# Rules for the seating and the search, which move games
from .play import play_move as play_move, restart as restart
from .legal import forced_action as forced_action, is_legal as is_legal, write_mask as write_mask
from .kernels import first_refused as first_refused
from .turn import reward as reward
from .worlds import redeal as redeal
from .certainty import deciding_actions as deciding_actions, is_decided as is_decided
from .ahead import (
    branches as branches,
    is_in_reach as is_in_reach,
    winning_actions as winning_actions,
    wins_at_once as wins_at_once,
)

# Rules for the bots and the dice odds, which only ask
from .moves import GIVE as GIVE, SLOTS as SLOTS, TAKE as TAKE, TARGET as TARGET
from .legal import REROLLS as REROLLS, may_play_skulls as may_play_skulls, skulls_allowed as skulls_allowed
from .dice import skulls_coins as skulls_coins, skulls_resolves_die as skulls_resolves_die
from .luck import below as below, keyed as keyed
