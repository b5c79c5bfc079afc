"""Settings that suit a game's length and size, judged by a few random games."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from azero.rules.game import Game

_GAMES, _MOVES = 16, 1000  # of random play, at most
_POSITIONS_IN_FLIGHT = 8192  # in an actor's unfinished games, where the learner cannot use them
_LONG_GAME, _VERY_LONG_GAME = 100, 1000  # moves
_EARLY_STOP = 1000  # how many times longer than random games the rules must allow, to suspect one

# Evaluations are then cheap, and the workers' cores are the limit. So each position gets more.
_WITH_A_GPU = {
    "network.channels": 128,
    "network.blocks": 6,
    "search.simulations": 64,
    "replay.initial_window": 100_000,
    "learner.batch_size": 1024,
    "learner.learning_rate": 0.002,
    "learner.warmup_steps": 200,
    "learner.publish_steps": 100,
}


@functools.cache
def _survey(game: Game) -> tuple[list[int], int]:
    """The players' moves in each random game, and the most legal actions that were met."""
    rng, lengths, widest = np.random.default_rng(0), list[int](), 0
    while len(lengths) < _GAMES and sum(lengths) < _MOVES:
        state, length = game.initial_state(), 0
        for action in game.random_game(rng).history():
            if not state.is_chance_node():
                length, widest = length + 1, max(widest, len(state.legal_actions()))
            state.apply_action(action)
        lengths.append(length)
    return lengths, widest


def derived_settings(game: Game, gpu: bool) -> dict[str, Any]:
    """By dotted name. A game's recipe overrides them."""
    lengths, widest = _survey(game)
    length = max(1.0, float(np.mean(lengths)))
    # Where random players soon agree to stop, as by passing, better ones go on for far longer.
    stops_early = game.spiel.max_game_length() > _EARLY_STOP * length
    real_length = _VERY_LONG_GAME if stops_early else length
    games = int(np.clip(2 ** int(math.log2(_POSITIONS_IN_FLIGHT / real_length)), 32, 128))
    position = game.encoder().observe([game.random_opening(0, np.random.default_rng(0))])
    sample_bytes = position.nbytes + 8 * widest  # slots and policy, with room to spare
    games, replay_bytes = (4 * games, 2**32) if gpu else (games, 2**30)
    return {
        "search.simulations": 16,
        "selfplay.games": games,
        "selfplay.first_games": games // 16,
        "selfplay.opening_moves": int(np.clip(length // 5, 1, 10)),
        "selfplay.max_moves": max(512, 2 * max(lengths)),
        "selfplay.backward_versions": 50 if length > _LONG_GAME else 0,
        "replay.capacity": min(
            replay_bytes // 2**30 * 1_000_000, replay_bytes // sample_bytes // 1000 * 1000 or 1000
        ),
        **(_for_dice(game, length) if game.has_chance else {}),
        **(_for_scores(game, games) if game.payoffs.is_scored else {}),
        **(_WITH_A_GPU if gpu else {}),
    }


def _for_dice(game: Game, length: float) -> dict[str, Any]:
    """A short search sees little through dice, so values must come from results, of whole games."""
    td_lambda = round(max(0.8, 1 - 3 / length), 3)
    whole = {"selfplay.backward_versions": 0, "replay.td_lambda": td_lambda}
    if game.payoffs.is_scored:  # the search stretches scores by itself
        return whole
    # One move changes a result only a little. The temperature lets a policy leave an early habit.
    return whole | {"search.value_scale": 1.0, "search.prior_temperature": 1.1}


def _for_scores(game: Game, games: int) -> dict[str, Any]:
    """Rewards teach all through a game, and a good game may be far longer than a random one."""
    return {
        "selfplay.backward_versions": 0,
        "selfplay.max_moves": game.max_moves,
        "selfplay.first_games": games // 4,
        "learner.value_weight": 8.0,  # its error is relative, and so far smaller than a result's
        "play.algorithm": "gumbel",
    }


def gentler(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """For a run from a trained model, which large steps on the first few games would undo."""
    return {
        "replay.initial_window": max(recipe["replay.initial_window"], 100_000),
        "learner.learning_rate": recipe["learner.learning_rate"] / 5,
        "learner.warmup_steps": max(recipe["learner.warmup_steps"], 3000),
        "learner.average_steps": max(recipe["learner.average_steps"], 1000),
    }
