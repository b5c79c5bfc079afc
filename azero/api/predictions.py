"""A model that is loaded once, and asked about many positions."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from azero.api.positions import Position
from azero.base.errors import UserError
from azero.frontends.views.names import name_of
from azero.inference.evaluator import Loaded
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.search import SearchResult
from azero.storage import library

_BATCH = 256  # positions for one call to the network, which bounds memory


@dataclass(frozen=True)
class Prediction:
    """What a network says of a position, without any search."""

    move: str  # the likeliest
    value: float  # the mover's result from -1 to 1, or else its final score
    policy: dict[str, float]  # by the names of the legal moves
    actions: list[int]  # OpenSpiel's numbers for those moves, in the same order


class LoadedModel:
    """What `load_model` returns. It keeps its weights, whatever then happens to their file."""

    def __init__(self, name: str, game: Game | None) -> None:
        rules, self._model = library.with_game(name, game)
        self.game, self.sha256 = rules.name, self._model.digest
        self._loaded = {rules: Loaded.of(rules, self._model)}
        self._lock = threading.Lock()

    def evaluate(self, positions: Iterable[Position]) -> list[Prediction]:
        """One prediction for each position. They may be on any boards that the model can play."""
        given = list(positions) if isinstance(positions, Iterable) else [None]
        by_game: dict[Game, dict[int, State]] = {}
        for index, position in enumerate(given):
            if not isinstance(position, Position):
                raise UserError("evaluate takes a list of azero.Position")
            if position.mover is None:
                raise UserError(f"no player is to move in positions[{index}]")
            by_game.setdefault(load_game(position.game), {})[index] = position.state
        found: dict[int, Prediction] = {}
        for game, states in by_game.items():
            found |= zip(states, self._predictions(game, list(states.values())), strict=True)
        return [found[index] for index in range(len(given))]

    def _predictions(self, game: Game, states: list[State]) -> list[Prediction]:
        results: list[SearchResult] = []
        with self._lock:
            if game not in self._loaded:
                self._loaded[game] = Loaded.of(game, self._model)
            for start in range(0, len(states), _BATCH):
                results += self._loaded[game].bare_results(states[start : start + _BATCH])
        return [_prediction(game, *each) for each in zip(states, results, strict=True)]


def _prediction(game: Game, state: State, result: SearchResult) -> Prediction:
    actions = result.actions.tolist()
    moves = [name_of(game, state, action) for action in actions]
    policy = dict(zip(moves, result.policy.tolist(), strict=True))
    return Prediction(moves[actions.index(result.action)], result.value, policy, actions)


def load_model(model: str | Path, game: str | None = None) -> LoadedModel:
    """Loads a named model, a file, a run or a URL, to `evaluate` many positions with.

    `pretrained` needs the game.
    """
    return LoadedModel(str(model), load_game(game) if game else None)
