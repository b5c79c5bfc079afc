"""`final_score` against the results of games that people counted."""

import re
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from azero.base.errors import UserError
from azero_games.go.gtp.engine import Engine
from experiments.studies import Config

_COUNTED = re.compile(rb"RE\[([BW])\+([0-9.]+)\]")


def scoring(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Each game is loaded over GTP, and so is counted under its own rules."""
    counted = []
    for path in config["archives"]:
        with tarfile.open(path) as archive:
            texts = (file.read() for member in archive if (file := archive.extractfile(member)))
            counted += [(text, found) for text in texts if (found := _COUNTED.search(text))]
    leads, refused = [], 0
    with Engine("random", seed) as engine:
        for index in np.random.default_rng(seed).permutation(len(counted))[: config["games"]]:
            text, result = counted[index]
            (folder / "game.sgf").write_bytes(text)
            try:
                engine.loadsgf(str(folder / "game.sgf"))
            except UserError:
                refused += 1
                continue
            winner, _, points = engine.final_score().partition("+")
            leads.append([_lead(winner, points), _lead(result[1].decode(), result[2].decode())])
    ours, theirs = np.transpose(leads)
    return {
        "games": len(leads) + refused,
        "refused": refused,
        "right_winner": int((np.sign(ours) == np.sign(theirs)).sum()),
        "same_score": int((ours == theirs).sum()),
        "within_a_point": int((abs(ours - theirs) <= 1).sum()),
    }


def _lead(winner: str, points: str) -> float:
    return float(points or 0) * (1 if winner == "B" else -1)
