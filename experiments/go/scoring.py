"""`final_score` against the results of games that people counted."""

from pathlib import Path
from typing import Any

import numpy as np

from azero.base.errors import UserError
from azero_games.go.gtp.engine import Engine
from experiments.go.archives import counted_games, lead_of
from experiments.studies import Config


def scoring(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Each game is loaded over GTP, and so is counted under its own rules."""
    counted = list(counted_games(config["archives"]))
    leads, refused = [], 0
    with Engine("random", seed) as engine:
        for index in np.random.default_rng(seed).permutation(len(counted))[: config["games"]]:
            text, lead = counted[index]
            (folder / "game.sgf").write_bytes(text)
            try:
                engine.loadsgf(str(folder / "game.sgf"))
            except UserError:
                refused += 1
                continue
            winner, _, points = engine.final_score().partition("+")
            leads.append([lead_of(winner, points), lead])
    ours, theirs = np.transpose(leads)
    return {
        "games": len(leads) + refused,
        "refused": refused,
        "right_winner": int((np.sign(ours) == np.sign(theirs)).sum()),
        "same_score": int((ours == theirs).sum()),
        "within_a_point": int((abs(ours - theirs) <= 1).sum()),
    }
