"""Go: the paper's table, self-play, the count of real games, and the shipped models.

python -m experiments.go [STUDY,...] [CONFIG [RESULTS]]

`table` needs the imported KGS games that the config names, and `scoring` and `judging` their
archives. `from_nothing` needs the run that it names.
"""

import shutil
from pathlib import Path
from typing import Any

import azero
from azero.base.settings import flatten
from azero.storage.folder import RunFolder
from experiments.budget import train_for
from experiments.fits import table
from experiments.go.from_nothing import from_nothing
from experiments.go.judging import judging
from experiments.go.scoring import scoring
from experiments.studies import Config, elos, match, run_studies


def hybrid(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Its Elo after each stage of training, on a scale where `random` is 0."""
    game, run, stages = config["game"], folder / "run", {}
    players = {name: name for name in config["ladder"]}
    for number, seconds in enumerate(config["cpu_seconds"], 1):
        train_for(seconds, run, seed, flatten(config["settings"]), game)
        history = azero.show_model(run).provenance
        stages[str(number)] = {key: round(history[key]) for key in ("cpu_seconds", "games")}
        players[str(number)] = _copy(run, history["steps"], config["simulations"])
    players["untrained"] = _copy(run, 0, config["simulations"])
    return {"stages": stages, "elo": elos(game, players, config["games"], folder)}


def _copy(run: Path, step: int, simulations: int) -> str:
    """A checkpoint as a player, which stays when the run drops it."""
    model = RunFolder(RunFolder(run).checkpoint(step)).model
    return f"{shutil.copy(model, run.with_name(f'{step}.safetensors'))}:sims={simulations}"


def strength(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Each row is a board, a player, its opponent and the number of games."""
    return {" ".join(row[:3]): match(*row, seed=seed) for row in config["matches"]}


if __name__ == "__main__":
    run_studies(Path(__file__).parent, table, hybrid, from_nothing, scoring, judging, strength)
