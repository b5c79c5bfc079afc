"""A run's score against a fixed opponent, by the CPU time that it had had."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import azero
from azero.storage.folder import RunFolder
from experiments.studies import Config, match


def from_nothing(config: Config, folder: Path, seed: int) -> dict[str, Any]:
    """Each point is the checkpoint that is nearest to so many CPU minutes."""
    checkpoints = RunFolder(Path(config["run"])).checkpoint_folders().values()
    minutes = {c: azero.show_model(c).provenance["cpu_seconds"] / 60 for c in checkpoints}
    curve = [
        point(config, min(minutes, key=lambda c: abs(minutes[c] - wanted)), games, seed)
        for wanted, games in config["points"]
    ]
    plot(config, curve)
    return {"curve": curve}


def point(config: Config, checkpoint: Path, games: int, seed: int) -> dict[str, Any]:
    history, player = azero.show_model(checkpoint).provenance, f"{checkpoint}:{config['search']}"
    return {
        "cpu_minutes": round(history["cpu_seconds"] / 60, 1),
        "selfplay_games": history["games"],
        **match(config["game"], player, config["opponent"], games, seed=seed),
    }


def plot(config: Config, curve: list[dict[str, Any]]) -> None:
    figure = Figure((7, 3.8), layout="constrained")
    axes, minutes = figure.subplots(), [each["cpu_minutes"] for each in curve]
    lows, highs = ([100 * each["score_interval"][end] for each in curve] for end in (0, 1))
    axes.plot(minutes, [100 * each["score"] for each in curve], "o-", markersize=4, clip_on=False)
    axes.fill_between(minutes, lows, highs, alpha=0.15, linewidth=0)
    axes.set_title(config["title"], loc="left")
    axes.set(xlabel="CPU minutes", ylabel="Score (%), with its 95% interval", ylim=(0, 100))
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(config["plot"], dpi=110)
