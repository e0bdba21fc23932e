"""Compact observations to floats, on any device."""

import torch
from torch import Tensor, nn

from bonny_env import observation
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.components import DICE_PER_SEAT, MAX_PLAYERS, NUM_FACES, Colour, Face, Phase
from bonny_env.encoding import tables
from bonny_env.encoding.layout import COMPACT
from bonny_env.rules import MAX_TARGET

_TABLES = ("phase", "colours", "faces", "thrown", "pending", "given", "taken", "cards", "to_go", "near", "lead")


class Expand(nn.Module):
    """This Torch module does what `observation.expand` does, bit for bit and on any device.

    It never waits for the device, so it does not check the bytes. They must be from games under these rules, or under a
    list of them.
    """

    def __init__(self, rules: RulesOrList = None) -> None:
        super().__init__()
        self._seats = BatchRules(rules, 1).most_seats
        looked_up = {name: getattr(tables, name.upper()) for name in _TABLES}
        shares = tables.QUARTERS[: MAX_TARGET + 1] / tables.QUARTERS[: MAX_TARGET + 1, None].clip(1e-9)
        for name, table in (looked_up | {"shares": shares}).items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def forward(self, compact: Tensor) -> Tensor:
        if compact.dtype != torch.uint8 or compact.shape[-1:] != (observation.COMPACT_SIZE,):
            raise ValueError(
                f"a compact observation is {observation.COMPACT_SIZE} uint8, "
                f"not {compact.dtype} of shape {tuple(compact.shape)}"
            )
        numbers = compact.reshape(-1, observation.COMPACT_SIZE).long()
        fields = {
            name: numbers[:, start : start + kind.itemsize].reshape(len(numbers), *kind.shape)
            for name, (kind, start, *_) in (COMPACT.fields or {}).items()
        }
        turn, seats = self._turn(fields), self._seats_of(fields)
        shared = [_columns(turn[field.name], 1) for field in observation.FIELDS if not field.per_seat]
        blocks = torch.cat([_columns(seats[field.name], 2) for field in observation.FIELDS if field.per_seat], dim=2)
        is_seated = torch.arange(self._seats, device=blocks.device) < fields["num_players"][:, None]
        blocks = nn.functional.pad(blocks * is_seated[:, :, None], (0, 0, 0, MAX_PLAYERS - self._seats))
        return torch.cat([*shared, blocks.flatten(1)], dim=1).reshape(*compact.shape[:-1], observation.SIZE)

    def _turn(self, fields: dict[str, Tensor]) -> dict[str, Tensor]:
        table, rows = self.get_buffer, torch.arange(len(fields["phase"]), device=fields["phase"].device)
        dice, hand = fields["dice"][rows, fields["active"]], fields["hands"][:, 0]
        showing = nn.functional.one_hot(fields["faces"], NUM_FACES + 1).sum(dim=1)[:, :NUM_FACES]
        in_reach = fields["coins"][rows, fields["active"]] + showing[:, Face.COIN] + showing[:, Face.BOMB]
        return {
            **{name: table(name)[fields[name]] for name in ("phase", "faces", "thrown")},
            **{name: table(name)[fields["pending"]] for name in ("pending", "given", "taken")},
            "colours": table("colours")[dice[:, Colour.GREEN], dice[:, Colour.BLACK]],
            "showing": showing / DICE_PER_SEAT,
            "enough": (fields["phase"] == Phase.KEEP) & (in_reach >= fields["target_coins"]),
            "bombs": fields["bombs"] / DICE_PER_SEAT,
            "card_played": fields["card_played"] > 0,
            "holds": hand > 0,
            "hand": table("cards")[hand],
            "discard": table("cards")[fields["discard"]],
            "deck": table("cards")[fields["deck_size"]],
        }

    def _seats_of(self, fields: dict[str, Tensor]) -> dict[str, Tensor]:
        table, places = self.get_buffer, torch.arange(self._seats, device=fields["phase"].device)
        coins, cards = fields["coins"][:, : self._seats], fields["hand_size"][:, : self._seats]
        target = fields["target_coins"][:, None]
        most, second = coins.topk(2, dim=1).values.split(1, dim=1)
        richest_rival = torch.where(coins == most, second, most)
        return {
            "active": fields["active"][:, None] == places,
            "to_act": fields["to_act"][:, None] == places,
            "shielded": fields["shielded"][:, None] >> places & 1,
            "coins": table("shares")[target, coins],
            "to_go": table("to_go")[target - coins],
            "near": table("near")[target - coins],
            "lead": table("lead")[tables.LEVEL + coins - richest_rival],
            "dice": fields["dice"][:, : self._seats] / DICE_PER_SEAT,
            "cards": table("cards")[cards],
            "has_cards": cards > 0,
            "broke": coins == 0,
        }


def _columns(values: Tensor, leading_axes: int) -> Tensor:
    return values.float().unsqueeze(-1).flatten(leading_axes)
