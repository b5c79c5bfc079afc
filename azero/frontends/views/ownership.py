"""Who will own each place. Axes: O places."""

import functools
from collections.abc import Callable

import jax
import numpy as np

from azero.inference.evaluator import Loaded
from azero.rules.game import Game, State, side

_GAMES, _MOVES = 200, 6000  # of casual play, at most
_HEADS_KEPT = 8  # compiled, each with its model


def has_ownership(game: Game) -> bool:
    return type(game).ownership is not Game.ownership


def ownership(game: Game, loaded: Loaded | None, state: State) -> tuple[list[float], str]:
    """[O] from 1 for player 0 to -1 for player 1, and words for where that comes from."""
    if state.is_terminal():
        owners, source = game.ownership(state), "at the end"
    elif loaded and (predicted := predicted_ownership(loaded, state)).any():
        owners, source = predicted, "as the network expects"
    else:
        owners, games = _played_out(game, state)
        source = f"over {games} random games from here"
    return owners.astype(float).round(3).tolist(), source


def predicted_ownership(loaded: Loaded, state: State) -> np.ndarray:
    """All zero if the network has no such head, or has never been trained on a finished game."""
    encoder = loaded.evaluator.encoder
    if not encoder.layout.scored:
        return np.zeros(0)
    logits = _head(loaded)(encoder.inputs(encoder.observe([state])))
    return side(state.current_player()) * np.tanh(np.asarray(logits)[0, encoder.places[0]])


@functools.lru_cache(_HEADS_KEPT)
def _head(loaded: Loaded) -> Callable:
    """Self-play never reads this output, so its evaluator leaves it out."""
    network = loaded.model.bind(loaded.game)[1]
    forward = jax.jit(lambda weights, inputs: network(weights, inputs).ownership_logits)
    return functools.partial(forward, loaded.model.weights)


def _played_out(game: Game, state: State) -> tuple[np.ndarray, int]:
    rng, endings, moves = np.random.default_rng(0), list[np.ndarray](), 0
    while len(endings) < _GAMES and moves < _MOVES:
        end = state.clone()
        while not end.is_terminal():
            end.apply_action(game.casual_action(end, rng))
            moves += 1
        endings.append(game.ownership(end))
    return np.mean(endings, 0), len(endings)
