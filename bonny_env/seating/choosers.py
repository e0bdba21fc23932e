"""Lays out a seating's compiled policies for its kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from bonny_env import history
from bonny_env.engine import FLOATS, GameBatch
from bonny_env.policy import BuiltInPolicy, info_of
from bonny_env.seating.asking_kernels import CHOOSER, END_OF_QUEUE, WORKSPACE, Asking
from bonny_env.seating.compiled import MOST_QUESTIONS, compiled_form_of
from bonny_env.seating.memory import Memory
from bonny_env.seating.player import Player
from bonny_env.support import CACHE_LINE, aligned

#: A quick policy is asked about so few games at once that their views stay in the first-level cache.
_FEW_QUESTIONS = 16


class Choosers:
    """It holds addresses, and so cannot be copied."""

    def __init__(self, batch: GameBatch, players: Sequence[Player], memories: Mapping[int, Memory]) -> None:
        #: They hold until somebody assigns to one of Bonny's policies, such as to its temperature.
        self.assignments = BuiltInPolicy.assignments
        #: A `CHOOSER` for each policy: of none, of those that need no random numbers, and of all that are compiled.
        self.none, self.deterministic, self.all = np.zeros((3, len(players)), CHOOSER)
        self._forms = []
        for index, player in enumerate(players):
            with_features = batch.rules.is_mixed and info_of(player.policy).takes_rule_features
            if form := compiled_form_of(player.policy, with_features):
                self._forms.append(form)
                chooser = self.all[index]
                chooser.address, chooser.settings = form.address, form.settings.ctypes.data
                chooser.most_questions = MOST_QUESTIONS if form.is_costly else _FEW_QUESTIONS
                chooser.samples, chooser.takes_rule_features = form.samples, with_features
                if index in memories:
                    states = memories[index].states
                    chooser.states, chooser.state_size = states.ctypes.data, states.strides[1]
                    chooser.states_per_game = states.shape[1]
                if not form.samples:
                    self.deterministic[index] = chooser
        self.any_samples = any(form.samples for form in self._forms)
        self.any_is_costly = any(form.is_costly for form in self._forms)
        self.asking = self._asking(batch)

    def _asking(self, batch: GameBatch) -> Asking:
        rules, threads = batch.rules, batch.threads
        lines = -(-max((form.scratch for form in self._forms), default=0) // CACHE_LINE)
        self._scratch = aligned((threads, lines * CACHE_LINE), np.uint8)
        workspaces = aligned((threads,), WORKSPACE)
        workspaces["questions"]["scratch"] = self._scratch.ctypes.data + lines * CACHE_LINE * np.arange(threads)
        workspaces["questions"]["first_event"] = 0
        return Asking(
            workspaces=workspaces,
            first_in_queue=np.full((threads, len(self.all) + CACHE_LINE), END_OF_QUEUE),
            next_in_queue=np.empty(len(batch), np.int64),
            marker=FLOATS.marker,
            features=rules.features if self.all["takes_rule_features"].any() else np.zeros((0, 0), np.float32),
            entries=rules.entry,
            meanings=history.meanings(rules) if self.all["states"].any() else np.zeros((0, 0), np.int32),
            fewest_seats=rules.sizes[0],
        )
