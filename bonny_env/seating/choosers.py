"""Lays out a seating's compiled policies for its kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from bonny_env import history
from bonny_env.engine import GameBatch
from bonny_env.policy import BuiltInPolicy, info_of
from bonny_env.seating.asking_kernels import CHOOSER, END_OF_QUEUE, WORKSPACE, Asking
from bonny_env.seating.compiled import compiled_form_of
from bonny_env.seating.memory import Memory
from bonny_env.seating.player import Player
from bonny_env.support import CACHE_LINE, aligned

_NO_FEATURES, _NO_MEANINGS = np.zeros((0, 0), np.float32), np.zeros((0, 0), np.int32)


class Choosers:
    """It holds addresses, and so cannot be copied."""

    def __init__(self, batch: GameBatch, players: Sequence[Player], memories: Mapping[int, Memory]) -> None:
        #: They hold until somebody assigns to one of Bonny's policies, such as to its temperature.
        self.assignments = BuiltInPolicy.assignments
        #: A `CHOOSER` for each policy: of none, of those that need no random numbers, and of all that are compiled.
        self.none, self.deterministic, self.all = np.zeros((3, len(players)), CHOOSER)
        #: These two keep alive what the addresses point to.
        self._memories = dict(memories)
        self._forms = []
        rules = batch.rules
        features, meanings = _NO_FEATURES, _NO_MEANINGS
        for index, player in enumerate(players):
            with_features = info_of(player.policy).takes_rule_features and rules.is_mixed
            if (form := compiled_form_of(player.policy, with_features)) is None:
                continue
            self._forms.append(form)
            states: tuple[int, ...] = 0, 0, 0
            if index in memories:
                states = memories[index].states.ctypes.data, *memories[index].states.strides[:2]
                meanings = history.meanings(rules)
            if with_features:
                features = rules.features
            is_queued = form.weights > 0 or form.samples or with_features or index in memories
            self.all[index] = form.address, form.settings.ctypes.data, *states, is_queued, form.samples, with_features
            if not form.samples:
                self.deterministic[index] = self.all[index]
        self.any_samples = any(form.samples for form in self._forms)
        #: Those of the largest network.
        self.weights = max((form.weights for form in self._forms), default=0)

        workspaces = aligned((batch.threads,), WORKSPACE)
        if size := max((form.scratch for form in self._forms), default=0):
            self._scratches = [aligned((size,), np.uint8) for _ in workspaces]
            workspaces["questions"]["scratch"] = [each.ctypes.data for each in self._scratches]
        self.asking = Asking(
            workspaces=workspaces,
            first_in_queue=np.full((batch.threads, len(players) + CACHE_LINE), END_OF_QUEUE),  # threads share no line
            next_in_queue=np.empty(len(batch), np.int64),
            features=features,
            entries=rules.entry,
            meanings=meanings,
            fewest_seats=rules.sizes[0],
        )
