"""Pictures of ratings, as PNG bytes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from azero.base.figures import png, style
from azero.evaluation.ratings.som import SelfOrganisingMap
from azero.evaluation.ratings.table import Rating

_LONGEST_LABEL = 36


@style
def plot_elo(ratings: Sequence[Rating], game: str, anchor: str) -> bytes:
    """Each run's Elo against its training time; without a run, each player's.

    In a puzzle, the mean return takes the place of Elo.
    """
    curves = any(rating.run for rating in ratings)
    figure = Figure((8, 4.8 if curves else 1.4 + 0.35 * len(ratings)), layout="constrained")
    axes = figure.subplots()
    axes.set_title(game, loc="left")
    scale = f"Elo above {_label(anchor)}" if ratings[0].mean_return is None else "Mean return"
    scale += ", with 95% intervals"
    if curves:
        _draw_curves(axes, ratings)
        axes.set_ylabel(scale)
    else:
        means, _, highs = np.transpose([rating.strength for rating in ratings])
        axes.errorbar(means, range(len(ratings)), xerr=highs - means, fmt="o", capsize=3)
        axes.set_yticks(range(len(ratings)), [_label(rating.player) for rating in ratings])
        axes.set(xlabel=scale, ylim=(len(ratings) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
    return png(figure)


def _draw_curves(axes: Axes, ratings: Sequence[Rating]) -> None:
    longest = max(rating.seconds or 0 for rating in ratings if rating.run)
    unit, length = ("hours", 3600) if longest > 3 * 3600 else ("minutes", 60)
    runs, lines = sorted({rating.run for rating in ratings} - {""}), []
    for run in runs:
        points = sorted(((r.seconds or 0) / length, *r.strength) for r in ratings if r.run == run)
        times, elos, lows, highs = zip(*points, strict=True)
        lines += axes.plot(times, elos, "o-", markersize=4)
        axes.fill_between(times, lows, highs, alpha=0.15, color=lines[-1].get_color(), linewidth=0)
    axes.legend(lines, map(_label, runs), loc="lower right")
    axes.set_xlabel(f"Training time ({unit})")

    fixed = [rating for rating in ratings if not rating.run]
    for rating in fixed:
        axes.axhline(rating.strength[0], color="grey", linestyle="--", linewidth=0.8)
    gap, height = 0.04 * np.ptp(axes.get_ylim()), -np.inf
    for rating in sorted(fixed, key=lambda rating: rating.strength):
        height = max(rating.strength[0], height + gap)  # keeps the labels apart
        place = axes.get_yaxis_transform()
        axes.text(
            1.01, height, _label(rating.player), transform=place, va="center", color="dimgrey"
        )


@style
def plot_clusters(som: SelfOrganisingMap, groups: Mapping[int, Sequence[str]]) -> bytes:
    """The map's grid. Each neuron lists its players, and is coloured by its mean win rate."""
    rows, columns = som.grid.max(0) + 1
    height = max(1.4, 0.5 + 0.17 * max(map(len, groups.values())))
    figure = Figure((1.4 + 2.5 * columns, 0.6 + height * rows), layout="constrained")
    axes = figure.subplots()
    rates = som.weights.mean(1).reshape(rows, columns)
    mesh = axes.pcolormesh(rates, cmap="RdYlBu", vmin=0, vmax=1, edgecolors="white", alpha=0.6)
    for neuron, names in groups.items():
        row, column = som.grid[neuron] + 0.5
        axes.text(column, row, "\n".join(map(_label, names)), ha="center", va="center", size=8)
    axes.set_axis_off()
    axes.set_title("Players with like win rates against the field", loc="left")
    figure.colorbar(mesh, label="Mean win rate")
    return png(figure)


def _label(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]
