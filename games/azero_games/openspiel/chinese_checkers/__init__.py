"""Chinese checkers. Random play never ends, and the observation shows no jump that is under way."""

from collections.abc import Sequence

import numpy as np
import pyspiel

from azero.base.ragged import Ragged
from azero.rules.encoder import Encoder, Layout, Symmetries
from azero.rules.game import State
from azero.rules.payoffs import Returns
from azero_games.openspiel.chinese_checkers import star
from azero_games.openspiel.chinese_checkers.star import DIRECTIONS, HOLES, PASS
from azero_games.openspiel.draws import Decisive
from azero_games.openspiel.extended import ExtendedEncoder

_CLEAR_LEAD = 16  # steps


def _mark_hops(holes: np.ndarray, state: State) -> None:
    if "hopping" not in str(state):
        return
    holes[state.legal_actions()[0] // DIRECTIONS] = 1
    for move in reversed(state.full_history()):
        if move.player != state.current_player():
            break
        holes[move.action // DIRECTIONS] = -1


class ChineseCheckersEncoder(ExtendedEncoder):
    """With the holes of this turn's hops: 1 for where the piece is, and -1 for those it left."""

    added = HOLES

    def fill(self, extra: np.ndarray, state: State, observed: np.ndarray) -> None:
        _mark_hops(extra, state)


class Star(Encoder):
    """The board is turned to have the mover's home at the top. For each player from the mover on,
    the holes of its pieces; then this turn's hops, with 1 for where the piece is and -1 for where
    it was. Last come each player's steps to go, over 80, and its lead on their mean, over 4."""

    name = "star"

    def __init__(self, spiel: pyspiel.Game) -> None:
        super().__init__(spiel)
        self._players = players = spiel.num_players()
        corners = star.CORNERS[players]
        holes, self._actions = map(np.array, zip(*map(star.turned, corners), strict=True))
        self._sources = np.argsort(holes)  # [mover, H]
        self._distances = star.DISTANCES[holes]  # [player, H] on the board as it lies
        self.layout = Layout(((players + 1) * HOLES + 2 * players,), global_slots=PASS + 1)
        if players == 2:  # with more, a mirror would reverse the order of play
            mirror, actions = star.MIRRORED
            sources = [np.arange(2 * HOLES + 1), np.r_[mirror, HOLES + mirror, 2 * HOLES]]
            slots = [np.arange(PASS + 1), actions]
            self.symmetries = Symmetries(np.array(sources, np.int32), np.array(slots, np.int32))

    def observe(self, states: Sequence[State]) -> np.ndarray:
        """Each hole's owner, from 1 for the mover; the hops; and the mover."""
        (tensors, movers), hops = self.tensors(states), np.zeros((len(states), HOLES))
        pieces = _planes(tensors, self._players)
        for state, holes in zip(states, hops, strict=True):
            _mark_hops(holes, state)
        owners, sources = np.arange(1, self._players + 1) @ pieces, self._sources[movers]
        turned = (np.take_along_axis(plane, sources, 1) for plane in (owners, hops))
        return np.column_stack([*turned, movers]).astype(np.int8)

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        count, movers = len(positions), positions[:, -1]
        pieces = positions[:, None, :HOLES] == np.arange(1, self._players + 1)[:, None]
        seats = (movers[:, None] + np.arange(self._players)) % self._players
        steps = (pieces * self._distances[seats[..., None], self._sources[movers, None]]).sum(2)
        leads = steps.mean(1, keepdims=True) - steps
        parts = pieces.reshape(count, -1), positions[:, HOLES:-1], steps / 80, leads / 4
        return np.hstack(parts, dtype=np.float32)

    def slots(self, positions: np.ndarray, legal: Ragged) -> np.ndarray:
        """A move's slot is its action on the turned board."""
        return self._actions[positions[legal.rows, -1], legal.items].astype(np.int32)


def _planes(tensors: np.ndarray, players: int) -> np.ndarray:
    """[B, players, H] from observations, which start with the observer's pieces."""
    return tensors[:, : players * HOLES].reshape(-1, players, HOLES)


class ChineseCheckers(Decisive):
    encoders = (Star, ChineseCheckersEncoder)

    def __init__(self, spiel: pyspiel.Game, name: str) -> None:
        super().__init__(spiel, name)
        corners = star.CORNERS[spiel.num_players()]
        self._distances = star.DISTANCES[np.array([star.turned(c)[0] for c in corners])]
        # [player, action] the steps that it gains by a step; a hop gains about twice that
        gains = self._distances[:, :, None] - self._distances[:, star.NEIGHBOURS]
        self._gains = np.column_stack([gains.reshape(len(corners), -1), np.zeros(len(corners))])

    def casual_action(self, state: State, rng: np.random.Generator) -> int:
        """Mostly forwards."""
        actions = state.legal_actions()
        gains = self._gains[state.current_player(), actions]
        return actions[int(np.argmax(3 * gains + rng.gumbel(size=len(actions))))]

    def judge(self, state: State) -> Returns:
        """By the steps that each player has left to go."""
        (pieces,) = _planes(np.array([state.observation_tensor(0)]), self.payoffs.players)
        steps = (pieces * self._distances).sum(1)
        odds = np.exp(2 * (steps.min() - steps) / _CLEAR_LEAD)
        return tuple(((len(odds) * odds / odds.sum() - 1) / (len(odds) - 1)).tolist())
