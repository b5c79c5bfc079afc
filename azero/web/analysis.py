"""Searching for the page: a move to play, or all that a model thinks of a position."""

import math
import threading
import time
from collections.abc import Sequence

import numpy as np

from azero.errors import UserError
from azero.game import Game, State, side
from azero.ragged import Ragged
from azero.search import Evaluator, Search, SearchSettings
from azero.serving.shelf import Loaded
from azero.web import positions
from azero.web.positions import Json

MAX_SECONDS = 15.0  # of one search, after which it answers with what it has
_LEAVES = 4  # in a batch, when one position is searched alone
_LINES, _LINE_MOVES = 8, 12  # that are shown
_ROLLOUT_MOVES = 300
_HEURISTIC_SCALE = 5.0  # a lead of so much is worth a value of 0.76
_GREED = 5.0  # logits for each unit of the value just after a move


class Guesswork:
    """Stands in for a network: by the game's heuristic, or else by even odds and a random game."""

    def __init__(self, game: Game) -> None:
        self._game, self._rng = game, np.random.default_rng(0)
        self._heuristic = next(iter(game.heuristics().values()), None)

    def evaluate(self, states: Sequence[State], legal: Ragged) -> tuple[np.ndarray, np.ndarray]:
        signs = np.array([side(state.current_player()) for state in states], np.float32)
        logits = np.zeros(len(legal.items), np.float32)
        if self._heuristic:
            moves = zip(legal.rows.tolist(), legal.items.tolist(), strict=True)
            logits[:] = [self._value(states[row].child(action)) for row, action in moves]
            logits *= _GREED * signs[legal.rows]
        return logits, signs * np.array(list(map(self._value, states)), np.float32)

    def _value(self, state: State) -> float:
        """For player 0."""
        if self._heuristic and not state.is_terminal():
            return math.tanh(self._heuristic(state) / _HEURISTIC_SCALE)
        state = state.clone()
        for _ in range(_ROLLOUT_MOVES):
            if state.is_terminal():
                return self._game.value(state)
            state.apply_action(self._game.random_action(state, self._rng))
        return 0.0


def think(
    game: Game,
    loaded: Loaded | None,
    states: Sequence[State],
    simulations: int,
    stop: threading.Event,
) -> Search:
    """Searches state n in tree n, until it is done, the time is up, or `stop` is set."""
    if any(state.is_terminal() or state.is_chance_node() for state in states):
        raise UserError("no player is to move in this position")
    evaluator: Evaluator = loaded.evaluator if loaded else Guesswork(game)
    settings = loaded.model.play if loaded else SearchSettings(algorithm="puct")
    if len(states) == 1:
        settings = settings.model_copy(update={"leaves": max(settings.leaves, _LEAVES)})
    search = Search(game, evaluator, settings, len(states))
    for tree, state in enumerate(states):
        search.set_root(tree, state)
        search.start(tree, simulations=simulations)
    left = len(states) - len(search.step())  # this one may compile, so it is not timed
    deadline = time.monotonic() + MAX_SECONDS
    while left and time.monotonic() < deadline and not stop.is_set():
        left -= len(search.step())
    return search


def analyse(search: Search, viewer: int) -> Json:
    """Of tree 0. Values are for the player to move."""
    game, state, result = search.game, search.root(0), search.result(0)
    legal = game.all_legal_actions([state])
    logits, values = search.evaluator.evaluate([state], legal)
    odds = np.exp(logits - logits.max())
    priors = dict(zip(legal.items.tolist(), (odds / odds.sum()).tolist(), strict=True))
    visited = {line.actions[0]: line for line in search.lines(0, len(priors))}
    order = sorted(priors, key=lambda action: -priors[action])
    candidates = []
    for rank, action in enumerate(dict.fromkeys([result.action, *visited, *order])):
        line = visited.get(action)
        onward = line.actions[:_LINE_MOVES] if line else [action]
        shown = _follow(game, state, onward, None if rank else viewer) if rank < _LINES else []
        candidates.append(
            {
                "action": action,
                "policy": priors[action],
                "visits": line.visits if line else 0,
                "value": line.value if line else None,
                "line": shown,
            }
        )
    return {
        "value": float(result.value),
        "network_value": float(values[0]),
        "proven": result.proven,
        "simulations": search.simulations,
        "candidates": candidates,
    }


def _follow(game: Game, state: State, actions: list[int], viewer: int | None) -> list[Json]:
    """The moves of a line: on the board for a viewer, or else by name alone."""
    moves = []
    for action in actions:
        picture = None if viewer is None else game.picture(state, viewer)
        moves.append(
            positions.move(game, state, picture, action) | {"player": state.current_player()}
        )
        state = state.child(action)
    return moves
