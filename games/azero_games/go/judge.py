"""Which stones are dead and which are in seki, when the players have stopped. P is the points."""

from typing import NamedTuple

import numpy as np

from azero.rules.game import State
from azero_games.go.board import BLACK, EMPTY, WHITE, board_of
from azero_games.go.groups import areas_of, groups_of, neighbours_of
from azero_games.go.playouts import Outlook, play_out
from azero_games.go.scoring import area_of, black_lead
from azero_games.go.setup import terms_of

_GAMES = 400
_DOUBT = 0.8  # a chain whose ownership is nearer to 0 than this is judged by its room too
_WEAKER = 0.3  # by this much ownership, stones are inside another's area and not just beside it


class Verdict(NamedTuple):
    dead: np.ndarray  # [P] bool
    seki: np.ndarray  # [P] bool: the stones that live in a seki
    area: np.ndarray  # [P] without the dead stones: 1 for Black's points, -1 for White's, or 0
    seki_eyes: np.ndarray  # [P] bool: the part of that area which is no territory
    ownership: np.ndarray  # [P] from 1 to -1: who gets each point if the game is played on
    lead: float  # Black's by area, after the state's komi


def judge(state: State, games: int = _GAMES) -> Verdict:
    """It does not depend on whose turn it is, and is the same each time."""
    board = board_of(state)
    return verdict_of(board, play_out(board, games), terms_of(state).komi)


def final_verdict(state: State) -> Verdict | None:
    """The dead stones and the score, once both players have passed."""
    over = state.is_terminal() and state.history()[-2:] == [board_of(state).size] * 2
    return judge(state) if over else None


def all_alive(state: State) -> Verdict:
    """The board as it stands, by Tromp and Taylor's rules."""
    area = area_of(state)
    nothing = np.zeros(len(area), bool)
    return Verdict(nothing, nothing, area, nothing, area.astype(float), black_lead(state))


def verdict_of(board: np.ndarray, outlook: Outlook, komi: float) -> Verdict:
    stones, size = board.ravel(), len(board)
    chains = groups_of(stones[None], size)[0][0] + 1

    def by_chain(values: np.ndarray) -> np.ndarray:
        return (np.bincount(chains, values) / np.maximum(np.bincount(chains), 1))[chains]

    dead = _dead(stones, size, by_chain(outlook.ownership * _sign(stones)))
    living = stones * ~dead
    area = _area(living, size)
    seki = (living != EMPTY) & (by_chain(outlook.seki) > 1 / 2)
    seki_eyes = np.zeros_like(seki)
    for colour in BLACK, WHITE:
        group = _spread(seki & (stones == colour), area == _sign(colour), size)
        seki, seki_eyes = seki | (group & (living != EMPTY)), seki_eyes | group & (living == EMPTY)
    lead = float(area.sum()) - komi
    return Verdict(dead, seki, area, seki_eyes, outlook.ownership, lead)


def _dead(stones: np.ndarray, size: int, health: np.ndarray) -> np.ndarray:
    """`health` [P] is from -1 for a chain that the quick games always lose, to 1.

    Those games try what the players chose not to: they invade, and they attack as the last neutral
    points are filled. So a doubtful group also counts as alive for eyes of its own, and as dead for
    lying in room that would be the opponent's without it.
    """
    dead = (stones != EMPTY) & (health <= -_DOUBT)
    doubtful = (stones != EMPTY) & (abs(health) < _DOUBT)
    while doubtful.any():
        weakest = np.arange(size**2) == np.where(doubtful, health, np.inf).argmin()
        colour, living = int(stones[weakest][0]), stones * ~dead
        room = _spread(weakest, (living == EMPTY) | (doubtful & (stones == colour)), size)
        group = room & (living == colour)
        alive, gone = (_area(b, size) * _sign(colour) for b in (living, living * ~group))
        eyes = np.count_nonzero((alive > 0) & (gone <= 0) & ~group)
        spoilt = int(np.count_nonzero((alive == 0) & (gone < 0)))
        around = room[neighbours_of(size)].any(1) & (living == 3 - colour)
        if not around.any() or health[around].mean() < health[group].mean() + _WEAKER:
            spoilt = 0
        evidence = health[group].mean() + _DOUBT * (eyes - spoilt) / (eyes + spoilt + 2)
        if evidence < 0 and (gone[group] < 0).all():
            dead |= group
        doubtful &= ~group
    return dead


def _spread(seeds: np.ndarray, through: np.ndarray, size: int) -> np.ndarray:
    """[P] bool: the connected parts of `through` that hold one of the seeds."""
    parts = groups_of(through[None].astype(np.int8), size)[0][0]
    return through & np.isin(parts, parts[seeds])


def _area(stones: np.ndarray, size: int) -> np.ndarray:
    return areas_of(stones[None], size)[0]


def _sign(colours: np.ndarray | int) -> np.ndarray:
    return np.array([0, 1, -1])[colours]
