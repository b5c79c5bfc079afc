"""Whether a model's bare value names the winner of a game that is nearly over."""

import io
from pathlib import Path
from typing import Any

import numpy as np

import azero
from azero.base.ragged import Ragged
from azero.data.store import split_of
from azero.inference.evaluator import NetworkEvaluator
from azero.plugins.registry import load_game
from azero.rules.game import side
from azero.storage.library import load_model
from azero_games.go.sgf_import import read_sgf
from experiments.go.archives import counted_games
from experiments.studies import Config


def judging(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """In the test split's games without a handicap, that were won by enough points."""
    game, states, leads = load_game("go"), [], []
    for text, lead in counted_games(config["archives"]):
        if abs(lead) < config["points"] or b"AB[" in text:
            continue
        imported = next(read_sgf(io.BytesIO(text)))
        if isinstance(imported, str) or split_of(record := imported.record) != "test":
            continue
        last_stone = np.flatnonzero(record.actions < 19 * 19)[-1]
        *_, state = game.walk(
            record.actions[: last_stone + 1 - config["moves"]].tolist(), record.start
        )
        states.append(state)
        leads.append(side(state.current_player()) * lead)
    evaluator = NetworkEvaluator(game, load_model(config["model"], game))
    _, values = evaluator.evaluate(states, Ragged.of(list(map(game.legal_actions, states))))
    right = int((values * leads > 0).sum())
    return {
        "sha256": azero.show_model(config["model"], "go").sha256,
        "games": len(leads),
        "right": right,
    }
