"""TD(λ) on the vector of who wins, with no discount, and net of the luck of the dice.

Luck averages 0 whatever the policy, so it is a control variate: taking it out removes noise and adds no bias.

A *node* is a decision of the network, or the end of a game that was won. Each has its seats' chances, and a node
that follows it. Tensors have their nodes last, since work on short rows is slow.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bonny_env.compiler import kernel
from bonny_env.support import Array
from bonny_train.algorithms.rollout import NONE, RolloutBuffer

#: What lies so far ahead that it weighs less than this is left out.
NEGLIGIBLE = 1e-4


class Targets(NamedTuple):
    """For each decision that can be learned from."""

    #: Its number.
    rows: Tensor
    #: (decisions, num_players): each seat's chance to win, in the mover's order.
    value: Tensor
    #: How much the chance of the mover, or of its coalition, rose.
    advantage: Tensor
    #: The share of the advantages' variance that was luck, and is gone.
    luck_share: float


class _Links(NamedTuple):
    #: For each node: the one that it bootstraps from, or itself if there is none.
    following: Array
    #: The cell of the buffer where it begins, and that of the move that made it.
    begins: Array
    cell: Array
    #: For each cell: the last node of its row, at or before it.
    latest: Array


def estimate(
    buffer: RolloutBuffer,
    value_logits: Tensor,
    td_lambda: float,
    own_seat: bool,
    haste: float = 0.0,
    num_players: Tensor | None = None,
    allies: Tensor | None = None,
) -> Targets:
    """Each decision bootstraps from the next one of the same seat, or else of any seat that learns.

    Only the same seat knows the cards that the mover kept. A decision after which no such one has
    come yet serves as a bootstrap and is not learned from. `value_logits` is (decisions, seats).
    Where tables differ in size, `num_players` has each decision's. In a coalition, `allies` has (seats, decisions)
    flags, in the mover's order, for the seats whose wins count as its own.
    """
    seats, count, device, movers = buffer.seats, len(value_logits), value_logits.device, buffer.seat
    links = _linked(buffer, movers if own_seat else np.zeros_like(movers))
    learned = np.flatnonzero(links.following[:count] != np.arange(count))

    def sent(array: Array) -> Tensor:
        return torch.from_numpy(array).to(device)

    following, rows = sent(links.following), sent(learned)
    places = torch.arange(seats, device=device)[:, None]
    mover = sent(movers) + seats * (seats if num_players is None else num_players)
    seat_at = sent(_seat_at(seats))
    believed = log_chances_of(value_logits, num_players).exp()
    by_seat = torch.empty_like(believed).scatter_(0, _at(seat_at, mover), believed)
    chances = torch.cat([by_seat, places == sent(buffer.winner.take(links.cell[count:]))], dim=1)

    # A running total of luck has the same differences as the chances have: from each node to the next.
    totals = [chances[None]]
    if len(buffer.luck) and len(learned):
        luck = _effect_of(sent(buffer.luck), _at(chances, sent(links.latest)).view(buffer.luck.shape[1:]))
        totals.append(_at((luck.cumsum(dim=2) - luck).flatten(2), sent(links.begins)))
    levels = torch.cat(totals)
    ahead = _at(_summed(_at(levels, following) - levels, following, td_lambda, len(buffer.decision)), rows)
    in_movers_order = _at(seat_at, mover[rows]).expand_as(ahead)
    ahead = ahead.gather(1, in_movers_order)
    own = ahead[:, 0] if allies is None else (ahead * _at(allies, rows)).sum(dim=1)
    rise, own_rise, luck_share = _without_luck(ahead, own)
    # Winning at once is never worse than another move, so this penalty changes no best policy.
    advantage = own_rise - haste * sent(buffer.missed_win.take(links.cell[learned]))
    return Targets(rows, (_at(believed, rows) + rise).T.contiguous(), advantage, luck_share)


def log_chances_of(value_logits: Tensor, num_players: Tensor | None) -> Tensor:
    """(seats, decisions), since Torch is slow along short rows. A seat that a table lacks has no chance."""
    logits = value_logits.T
    if num_players is not None:
        logits = logits - 1e4 * (torch.arange(len(logits), device=logits.device)[:, None] >= num_players)
    return logits.log_softmax(dim=0)


def _seat_at(seats: int) -> Array:
    """The seat in each place, counted from the mover. The columns are `num_players * seats + mover`."""
    places = np.arange(seats)[:, None]
    size, mover = np.divmod(np.arange((seats + 1) * seats), seats)
    return np.where(places < size, (places + mover) % size.clip(1), places)


def _at(values: Tensor, indices: Tensor) -> Tensor:
    """Along the last axis."""
    return values.gather(-1, indices.expand(*values.shape[:-1], -1))


def _effect_of(luck: Tensor, chances: Tensor) -> Tensor:
    """What (measures, seats, ...) luck does to the (seats, ...) chances, up to a factor for each measure."""
    gained = torch.stack([luck[0] * chances, luck[1]])
    return gained.addcmul_(chances, gained.sum(dim=1, keepdim=True), value=-1)


def _summed(errors: Tensor, following: Tensor, td_lambda: float, longest: int) -> Tensor:
    """Each node's error, plus λ times this sum for the node that follows. Every round doubles the reach."""
    weight, reach = td_lambda, 1
    while weight > NEGLIGIBLE and reach < longest:
        errors = errors.add(_at(errors, following), alpha=weight)
        following, weight, reach = following[following], weight**2, 2 * reach
    return errors


def _without_luck(ahead: Tensor, own: Tensor) -> tuple[Tensor, Tensor, float]:
    """The rise in all chances and in the mover's own, less the luck that best fits the latter, and that luck's share.

    `ahead` is (1 + measures, seats, decisions), and `own` the same without the seats.
    """
    rise, own_rise, moments = ahead[0], own[0], (own @ own.T).cpu().numpy().astype(float)
    if len(ahead) == 1 or not moments[0, 0]:
        return rise, own_rise, 0.0
    weights, *_ = np.linalg.lstsq(moments[1:, 1:], moments[1:, 0], rcond=1e-6)
    for luck, own_luck, weight in zip(ahead[1:], own[1:], weights.tolist(), strict=True):
        rise, own_rise = rise.add(luck, alpha=-weight), own_rise.add(own_luck, alpha=-weight)
    return rise, own_rise, float(weights @ moments[1:, 0] / moments[0, 0])


def _linked(buffer: RolloutBuffer, chains: Array) -> _Links:
    """A decision is followed by the next one of its game that has the same number in `chains`."""
    nodes = len(chains) + np.count_nonzero(buffer.winner != NONE)
    links = _Links(np.arange(nodes), *(np.zeros(size, np.int64) for size in (nodes, nodes, buffer.decision.size)))
    waiting = np.full((buffer.decision.shape[1], buffer.seats), NONE)
    _link(buffer.decision, buffer.winner, buffer.final, chains, waiting, links)
    return links


@kernel
def _link(decision: Array, winner: Array, final: Array, chains: Array, waiting: Array, links: _Links) -> None:
    """`waiting` has the last node of each chain of each row's game."""
    (moves, games), nodes = decision.shape, len(chains)
    for move in range(moves):
        for row in range(games):
            cell, node = move * games + row, decision[move, row]
            links.latest[cell] = node if node != NONE else links.latest[cell - games] if move else 0
            if node != NONE:
                links.begins[node] = links.cell[node] = cell
                if waiting[row, chains[node]] != NONE:
                    links.following[waiting[row, chains[node]]] = node
                waiting[row, chains[node]] = node
            ending = final[move, row]
            if winner[move, row] != NONE:
                ending, nodes = nodes, nodes + 1
            if ending != NONE:
                links.begins[ending], links.cell[ending] = cell + games, cell
                for chain in range(waiting.shape[1]):
                    if waiting[row, chain] != NONE:
                        links.following[waiting[row, chain]] = ending
                    waiting[row, chain] = NONE
