"""TD(λ) on the vector of who wins, with no discount, and net of the luck of the dice.

Luck averages 0 whatever the policy, so taking it out removes noise and adds no bias.

A *node* is a choice of the network, or the end of a game that was won. Each has its seats' chances, and a node
that follows it. Tensors have their nodes last, since work on short rows is slow.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bonny_env.engine import Array, kernel
from bonny_train.algorithms.rollout import NONE, Ledger
from bonny_train.networks.modules import from_head

#: What lies so far ahead that it weighs less than this is left out.
NEGLIGIBLE = 1e-4


class Targets(NamedTuple):
    """For each choice that can be learned from."""

    #: Its number.
    rows: Tensor
    #: (choices, num_players): each seat's chance to win, in the mover's order.
    value: Tensor
    #: How much the mover's own chance rose.
    advantage: Tensor
    #: The value head that judges its game.
    head: Tensor
    #: The share of the advantages' variance that was luck, and is gone.
    luck_share: float


class _Links(NamedTuple):
    #: For each node: the one that it bootstraps from, or itself if there is none.
    following: Array
    #: The cell of the ledger where it begins, and that of the move that made it.
    begins: Array
    cell: Array
    #: For each cell: the last node of its row, at or before it.
    latest: Array


def estimate(ledger: Ledger, logits: Tensor, td_lambda: float, own_seat: bool, haste: float = 0.0) -> Targets:
    """Each choice bootstraps from the next one of the same seat, or else of any seat that learns.

    Only the same seat knows the cards that the mover kept. A choice after which no such one has
    come yet serves as a bootstrap and is not learned from. `logits` are each choice's value logits.
    """
    seats, count = ledger.surprise.shape[1], len(logits)
    links = _linked(ledger, count, own_seat)
    learned = np.flatnonzero(links.following[:count] != np.arange(count))

    def sent(array: Array) -> Tensor:
        return torch.from_numpy(array).to(logits.device)

    following, rows, places = sent(links.following), sent(learned), torch.arange(seats, device=logits.device)[:, None]
    mover, head = (sent(each.take(links.cell[:count])).long() for each in (ledger.to_act, ledger.head))
    seat_at = (places + places.T) % seats
    believed = from_head(logits, head, seats).T.softmax(dim=0)
    by_seat = torch.empty_like(believed).scatter_(0, _at(seat_at, mover), believed)
    chances = torch.cat([by_seat, places == sent(ledger.winner.take(links.cell[count:]))], dim=1)

    # A running total of luck has the same differences as the chances have: from each node to the next.
    totals = [chances[None]]
    if len(ledger.surprise):
        luck = _luck_of(sent(ledger.surprise), _at(chances, sent(links.latest)).view(ledger.surprise.shape[1:]))
        totals.append(_at((luck.cumsum(dim=2) - luck).flatten(2), sent(links.begins)))
    levels = torch.cat(totals)
    ahead = _at(_summed(_at(levels, following) - levels, following, td_lambda, len(ledger.choice)), rows)
    in_movers_order = _at(seat_at, mover[rows]).expand_as(ahead)
    rise, luck_share = _without_luck(ahead.gather(1, in_movers_order))
    advantage = rise[0] - haste * sent(ledger.spurned.take(links.cell[learned]))
    return Targets(rows, (_at(believed, rows) + rise).T.contiguous(), advantage, head[rows], luck_share)


def _at(values: Tensor, indices: Tensor) -> Tensor:
    """Along the last axis."""
    return values.gather(-1, indices.expand(*values.shape[:-1], -1))


def _luck_of(surprise: Tensor, chances: Tensor) -> Tensor:
    """What (measures, seats, ...) surprises do to the (seats, ...) chances, up to a factor for each measure."""
    gained = torch.stack([surprise[0] * chances, surprise[1]])
    return gained.addcmul_(chances, gained.sum(dim=1, keepdim=True), value=-1)


def _summed(errors: Tensor, following: Tensor, td_lambda: float, longest: int) -> Tensor:
    """Each node's error, plus λ times this sum for the node that follows. Every round doubles the reach."""
    weight, reach = td_lambda, 1
    while weight > NEGLIGIBLE and reach < longest:
        errors = errors.add(_at(errors, following), alpha=weight)
        following, weight, reach = following[following], weight**2, 2 * reach
    return errors


def _without_luck(ahead: Tensor) -> tuple[Tensor, float]:
    """From (1 + measures, seats, choices): the rise in the chances less its best fit by the luck."""
    rise, lucks = ahead[0], ahead[1:]
    movers = ahead[:, 0]
    moments = (movers @ movers.T).cpu().numpy().astype(float)
    if not len(lucks) or not moments[0, 0]:
        return rise, 0.0
    weights, *_ = np.linalg.lstsq(moments[1:, 1:], moments[1:, 0], rcond=1e-6)
    for luck, weight in zip(lucks, weights.tolist(), strict=True):
        rise = rise.add(luck, alpha=-weight)
    return rise, float(weights @ moments[1:, 0] / moments[0, 0])


def _linked(ledger: Ledger, choices: int, own_seat: bool) -> _Links:
    nodes = choices + np.count_nonzero(ledger.winner != NONE)
    links = _Links(np.arange(nodes), *(np.zeros(size, np.int64) for size in (nodes, nodes, ledger.choice.size)))
    chain = ledger.to_act if own_seat else np.zeros_like(ledger.to_act)
    waiting = np.full((ledger.choice.shape[1], ledger.surprise.shape[1]), NONE)
    _link(ledger.choice, chain, ledger.winner, ledger.cut_off, choices, waiting, *links)
    return links


@kernel
def _link(
    choice: Array,
    chain: Array,
    winner: Array,
    cut_off: Array,
    nodes: int,
    waiting: Array,
    following: Array,
    begins: Array,
    cells: Array,
    latest: Array,
) -> None:
    """`waiting` has the last node of each chain of each row's game."""
    moves, games = choice.shape
    for move in range(moves):
        for row in range(games):
            cell, node = move * games + row, choice[move, row]
            latest[cell] = node if node != NONE else latest[cell - games] if move else 0
            if node != NONE:
                begins[node] = cells[node] = cell
                if waiting[row, chain[move, row]] != NONE:
                    following[waiting[row, chain[move, row]]] = node
                waiting[row, chain[move, row]] = node
            ending = cut_off[move, row]
            if winner[move, row] != NONE:
                ending, nodes = nodes, nodes + 1
            if ending != NONE:
                begins[ending], cells[ending] = cell + games, cell
                for each in range(waiting.shape[1]):
                    if waiting[row, each] != NONE:
                        following[waiting[row, each]] = ending
                    waiting[row, each] = NONE
