"""`azero fit` and `azero validate`."""

import functools
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from azero.base.arguments import check_new_file, check_range
from azero.base.errors import UserError
from azero.base.files import user_path, write_atomically
from azero.base.settings import flatten
from azero.data.accuracy import Accuracy, measure
from azero.data.runs import RunGames, open_dataset
from azero.data.store import Dataset
from azero.networks.model import Model
from azero.plugins.registry import load_game
from azero.rules.game import Game
from azero.storage.folder import RunFolder
from azero.storage.library import model_path
from azero.training.config import game_of, read_values
from azero.training.fitter import Fitter
from azero.training.hardware import learner_threads
from azero.training.preparation import interruptible, limits_of, prepare
from azero.training.session import Report
from azero.training.settings import StopSettings, Values
from azero.training.tracking import checked_services

log = logging.getLogger(__name__)

_NOT_FOR_FITS = "search.", "selfplay.", "replay.", "evaluation.", "recovery.", "stop."
_EXCEPT = "search.margin_weight", "replay.augment", "recovery.free_megabytes"


@dataclass(frozen=True)
class FitResult:
    game: str
    run: Path
    model: Path
    steps: int  # these three are the fit's totals, through every resume
    seconds: float
    cpu_seconds: float
    finished: bool  # its last epoch
    validation: Accuracy | None
    interrupted: bool


def fit(
    dataset: str | Path,
    out: str | Path | None = None,
    *,
    init: str | Path | None = None,
    config: str | Path | None = None,
    epochs: float | None = None,
    time: str | float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    unfinished: bool = False,
    track: str | Sequence[str] = (),
    report: Report = lambda progress: None,
) -> FitResult:
    """Trains on a data set or a run's games, or resumes the fit in `out`. Ctrl-C saves it.

    `config` is a TOML file, and `settings` overrides it by dotted names. `epochs` is the length of
    the whole fit, and `time` and `steps` limit this call. `unfinished` accepts a data set whose
    making was cut short.
    """
    started, stop = monotonic(), limits_of(time, steps) or StopSettings(time=0)
    track = checked_services(track)
    run = RunFolder(user_path(out)) if out is not None else None
    digest = run.dataset.read_text().strip() if run and run.dataset.exists() else ""
    data = open_dataset(dataset, digest)
    if not unfinished:
        data.check_finished()
    data.verify()
    if run:
        _check_folder(run, data)
    flags = {"seed": seed, "fit.epochs": epochs}
    asked = (read_values(user_path(config)) if config else {}) | flatten(settings or {})
    asked |= {key: value for key, value in flags.items() if value is not None}
    threads = functools.partial(learner_threads, workers=0, address=None)
    resolved, model = prepare(_suited(asked, data, run), run, init, threads=threads)
    for key in flatten(settings or {}):
        if key.startswith(_NOT_FOR_FITS) and key not in _EXCEPT:
            log.warning("%s is for self-play, and has no effect on a fit", key)
    data = _playable(data, model)
    if not data.positions("train"):
        raise UserError(f"{dataset} has no training positions: make one with more games")

    run = run or RunFolder.fresh(resolved.game)
    with interruptible() as interrupt, run.writing():
        fitter = Fitter(run, resolved, model, data, started)
        fitter.train(fitter.within_epochs(stop), interrupt, report, track)
    totals = fitter.counters
    return FitResult(
        resolved.game,
        run.path,
        run.model,
        totals.steps,
        totals.seconds,
        totals.cpu_seconds,
        totals.steps >= fitter.total_steps,
        fitter.accuracy,
        interrupt.is_set(),
    )


def check_suits(data: Dataset, game: Game) -> None:
    if game.family != load_game(data.manifest.game).family:
        raise UserError(f"{data.path} holds games of {data.manifest.game}, not of {game.name}")


def _suited(asked: Values, data: Dataset, run: RunFolder | None) -> Values:
    """The settings, with those that the data set or the fit so far decides."""
    stored = read_values(run.config) if run and run.checkpoint_folders() else {}
    asked = {"game": stored.get("game", data.manifest.game)} | asked
    check_suits(data, game_of(asked))
    size = stored.get("learner.batch_size")
    if size and asked.get("learner.batch_size", size) != size:
        raise UserError(f"this fit has learner.batch_size = {size}, and cannot resume with another")
    key = "search.margin_weight"
    kind = "run's own" if isinstance(data, RunGames) else data.manifest.value
    if kind != "search" and asked.setdefault(key, data.margin_weight) != data.margin_weight:
        raise UserError(f"the data set's value is the {kind}, which decides {key}: drop that")
    return asked


def _playable(data: Dataset, model: Model) -> Dataset:
    """With the model's kind of value, and without the boards that its network does not fit."""
    playable, left_out = [], []
    for game_name in data.boards():
        try:
            model.bind(load_game(game_name))
            playable.append(game_name)
        except UserError as error:
            left_out.append(game_name)
            refusal = error
    if not playable:
        raise refusal
    if left_out:
        log.warning("the network does not fit %s: those games are left out", ", ".join(left_out))
    return data.only(playable).for_search(model.play.margin_weight)


def _check_folder(run: RunFolder, data: Dataset) -> None:
    run.check_usable()
    fix = f"choose a new --out, and add --init {run.path} to start from its model"
    if run.dataset.exists() and run.dataset.read_bytes().strip() != data.digest.encode():
        raise UserError(f"{run.path} is a fit to another data set: {fix}")
    if not run.dataset.exists() and (run.checkpoint_folders() or run.model.exists()):
        raise UserError(f"{run.path} is a self-play run: {fix}")


def validate(
    dataset: str | Path,
    model: str | Path,
    *,
    split: str = "test",
    positions: int | None = None,
    plot: str | Path | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Accuracy:
    """Measures a model's bare policy and value on a split, or on about that many `positions`.

    `plot` names a new PNG file, for the accuracy by stage and by the number of guesses.
    """
    data = open_dataset(dataset)
    if positions is not None:
        check_range("positions", positions, 1)
    if plot is not None:
        if (plot := user_path(plot)).suffix.lower() != ".png":
            raise UserError(f"--plot writes a PNG: name a file that ends in .png, not {plot}")
        check_new_file("plot", plot)
    data.verify()
    loaded = Model.load(model_path(str(model), load_game(data.manifest.game)))
    accuracy = measure(_playable(data, loaded), loaded, split, positions or math.inf, report)
    if plot is not None:
        from azero.data.plots import plot_accuracy  # Matplotlib is slow to import

        write_atomically(plot, plot_accuracy(accuracy, str(model)[-60:]))
    return accuracy
