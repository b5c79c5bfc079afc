"""CPU time to a Pons mistake rate: azero against the tuned mctx and Pgx recipe.

python -m experiments.time_to_strength [CONFIG [FOLDER]]

It keeps each finished part in results.json, and draws plot.png. Delete a part to measure it again.
"""

import json
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from azero.networks.model import Model
from azero.storage.folder import RunFolder
from experiments.budget import train_for
from experiments.pons import player_mistakes
from experiments.time_to_strength.recipe import PgxRecipe

HERE = Path(__file__).parent
Curve = list[dict[str, float]]  # CPU seconds, and the mistakes on each half


def peer_curve(simulations: int, settings: dict[str, Any], marks: list[float]) -> Curve:
    recipe = PgxRecipe(simulations, **settings)
    return [{"seconds": round(spent, 1), **recipe.mistakes()} for spent in recipe.train(marks)]


def azero_curve(simulations: int, seconds: float) -> Curve:
    """The shipped recipe. Unlike the peer's, its clock includes compiling and saving."""
    with tempfile.TemporaryDirectory() as folder:
        train_for(seconds, Path(folder), seed=0, settings={"checkpoints.keep": 10})
        return [
            {
                "seconds": round(Model.load(RunFolder(path).model).provenance["cpu_seconds"], 1),
                **player_mistakes(f"{path}:sims={simulations}"),
            }
            for path in [*RunFolder(Path(folder)).checkpoint_folders().values()][1:]
        ]


def plot(curves: dict[str, Curve], simulations: int, path: Path) -> None:
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        minutes = [point["seconds"] / 60 for point in curve]
        axes.semilogx(minutes, [point["report"] for point in curve], "o-", markersize=4, label=name)
    axes.set_title("Connect Four from nothing, on one core", loc="left")
    axes.set(
        xlabel="CPU minutes", ylabel=f"Mistakes at {simulations} simulations (%)", ylim=(0, None)
    )
    axes.set_xticks([0.1, 0.3, 1, 3, 10, 20], ["0.1", "0.3", "1", "3", "10", "20"])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main(config_path: Path = HERE / "config.toml", folder: Path = HERE) -> None:
    config, path = tomllib.loads(config_path.read_text()), folder / "results.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    simulations, total = config["simulations"], config["peer_seconds"]

    def part(name: str, measure: Callable[..., Curve], *arguments: Any) -> Curve:
        if name not in results:
            results[name] = measure(simulations, *arguments)
            path.write_text(json.dumps(results, indent=1) + "\n")
        return results[name]

    def tuning(settings: dict[str, Any]) -> float:
        name = "tuning " + " ".join(f"{key}={value}" for key, value in settings.items())
        return part(name, peer_curve, settings, [config["tuning_seconds"]])[-1]["choose"]

    best = min(config["peers"], key=tuning)
    peer = part("peer", peer_curve, best, [total / 2**n for n in reversed(range(7))])
    ours = part("azero", azero_curve, config["azero_seconds"])
    plot({"azero": ours, "mctx and Pgx, tuned": peer}, simulations, folder / "plot.png")

    goal, peer_seconds = peer[-1]["report"], peer[-1]["seconds"]
    print(f"The peer ({best}) makes {goal}% mistakes after {peer_seconds:.0f} CPU seconds.")
    if passed := [point["seconds"] for point in ours if point["report"] <= goal]:
        print(
            f"azero gets there within {passed[0]:.0f}: {peer_seconds / passed[0]:.0f} times sooner."
        )
    else:
        print(f"azero does not get there in {ours[-1]['seconds']:.0f}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
