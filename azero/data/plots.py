"""A picture of a model's accuracy, as PNG bytes."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from azero.base.figures import png, style
from azero.data.accuracy import Accuracy


@style
def plot_accuracy(accuracy: Accuracy, title: str) -> bytes:
    figure = Figure((10, 4), layout="constrained")
    figure.suptitle(
        f"{title}: {accuracy.positions:,} {accuracy.split} positions", x=0.01, ha="left"
    )
    by_stage, by_guesses = figure.subplots(1, 2)
    stages = [stage for stage in accuracy.stages if stage.top1 is not None]
    by_stage.bar([str(stage.first_move) for stage in stages], [stage.top1 for stage in stages])
    by_stage.axhline(accuracy.top1, color="grey", linestyle="--", linewidth=0.8)
    by_stage.set(xlabel="The stage's first move", ylabel=f"Top-1 ({accuracy.top1:.1%} overall)")
    by_guesses.plot(range(1, len(accuracy.top_n) + 1), accuracy.top_n, "o-", markersize=3)
    by_guesses.set(xlabel="Guesses n", ylabel="Top-n", ylim=(0, 1.02))
    by_guesses.grid(alpha=0.3)
    for axes in (by_stage, by_guesses):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return png(figure)
