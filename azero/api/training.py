"""`azero train`."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from azero.api.checks import check_range, check_workers, seconds_of
from azero.cluster import open_pool
from azero.config import Config, StopSettings, Values, game_of, read_values, resolve
from azero.errors import RunError, UserError
from azero.evaluation import Evaluation
from azero.nets.model import Model
from azero.nets.runtime import limit_threads
from azero.players.names import load_model
from azero.pool import cores, default_workers
from azero.runs.folder import RunFolder
from azero.settings import flatten
from azero.training.progress import Progress
from azero.training.trainer import Trainer


@dataclass(frozen=True)
class TrainResult:
    game: str
    run: Path
    model: Path
    games: int  # these five are the run's totals, through every resume
    positions: int
    steps: int
    seconds: float
    cpu_seconds: float
    evaluation: Evaluation | None
    interrupted: bool


def train(
    game: str | Path,
    out: str | Path | None = None,
    *,
    time: str | float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    init: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    report: Callable[[Progress], None] = lambda progress: None,
) -> TrainResult:
    """Trains by self-play, or resumes the run in `out`.

    `game` is a game string or a TOML file, and `settings` overrides it by dotted names. `time` and
    `steps` limit this call, in place of the config's `stop`. With `workers=0` everything runs in
    this process, reproducibly from the seed. Ctrl-C saves and returns.
    """
    started = monotonic()
    check_workers(workers, address)
    limits = _limits(time, steps)
    asked = read_values(Path(game)) if str(game).lower().endswith(".toml") else {"game": str(game)}
    asked |= flatten(settings or {}) | ({} if seed is None else {"seed": seed})
    run = RunFolder(Path(out).expanduser()) if out is not None else None
    config, model = _prepare(asked, run, init)
    if workers is None and not address:
        workers = default_workers()
    limit_threads(config.learner.threads or (cores() if workers == 0 else max(1, cores() // 2)))

    run = run or RunFolder.fresh(config.game)
    with run.writing(), _interruptible() as interrupt, open_pool(workers, address) as pool:
        try:
            config.save(run.config)
            trainer = Trainer(run, config, model, pool, started)
            trainer.train(limits or config.stop, interrupt, report)
        except OSError as error:
            raise RunError(f"cannot write to {run.path}: {error.strerror or error}") from error
    totals = trainer.counters
    return TrainResult(
        config.game,
        run.path,
        run.model,
        totals.games,
        totals.positions,
        totals.steps,
        totals.seconds,
        totals.cpu_seconds,
        trainer.evaluation,
        interrupt.is_set(),
    )


def _limits(time: str | float | None, steps: int | None) -> StopSettings | None:
    if time is None and steps is None:
        return None
    if steps is not None:
        check_range("steps", steps, 1)
    return StopSettings(time=0 if time is None else seconds_of(time), steps=steps or 0)


def _prepare(asked: Values, run: RunFolder | None, init: str | Path | None) -> tuple[Config, Model]:
    """Makes every check before anything is written. Returns the model to start from, too."""
    game = game_of(asked)
    stored = run.config if run and run.config.exists() else None
    if run:
        run.check_usable()
    if init is None:
        config = resolve(asked, stored)
        rng = np.random.default_rng(config.seed)
        model = Model.untrained(game, config.network, config.play, rng)
    else:
        model = load_model(str(init), game)
        config = resolve(flatten({"network": model.network.model_dump()}) | asked, stored)
        if config.network != model.network:
            raise UserError(f"--init fixes the network as {model.network}: drop those settings")
        origin = {"sha256": model.digest, "game": model.game, **model.provenance}
        model = model.with_weights(model.weights, init=origin)
        saved = run.checkpoint_folders() if run else []
        if saved and Model.load(RunFolder(saved[0]).model).digest != model.digest:
            raise UserError(f"this run did not start from {init}: drop --init to resume it")
    if config.evaluation.share:
        config.evaluation.opponents(game)
    return config, model


@contextlib.contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks the run to save and stop. A second Ctrl-C does not wait."""
    interrupt, first = threading.Event(), [0.0]

    def handle(number: int, frame: object) -> None:
        if not interrupt.is_set():
            first[0] = monotonic()
            interrupt.set()
        elif number == signal.SIGINT and monotonic() > first[0] + 1:  # wrappers may send it twice
            raise KeyboardInterrupt

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    handlers = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield interrupt
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
