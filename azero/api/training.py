"""`azero train`."""

import contextlib
import dataclasses
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import tomli_w

from azero.api.checks import check_range, seconds_of
from azero.api.hardware import choose_hardware
from azero.api.training_call import Call, Report, TrainResult
from azero.cluster import own_address
from azero.config import Config, StopSettings, Values, game_of, read_values, resolve
from azero.errors import UserError
from azero.nets.model import Model
from azero.players.names import load_model
from azero.registry import load_game
from azero.runs.folder import RunFolder
from azero.runs.fork import Fork, was_forked
from azero.runs.mirror import Mirror
from azero.settings import flatten


def train(
    game: str | Path,
    out: str | Path | None = None,
    *,
    time: str | float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    gpus: int | None = None,
    init: str | Path | None = None,
    fork: str | Path | None = None,
    mirror: str | None = None,
    restarts: int = 0,
    settings: Mapping[str, Any] | None = None,
    report: Report = lambda progress: None,
) -> TrainResult:
    """Trains by self-play, or resumes the run in `out`, or else the one in `mirror`.

    `game` is a game string or a TOML file, and `settings` overrides it by dotted names. `time` and
    `steps` limit this call, in place of the config's `stop`. With `workers=0` everything runs in
    this process, reproducibly from the seed. Ctrl-C saves and returns.

    A new run starts from the weights `init`, or goes on from the checkpoint `fork`, with all of
    its training state. With `restarts`, the learner runs in a child process, which may die that
    many times.
    """
    started, limits = monotonic(), _limits(time, steps)
    check_range("restarts", restarts, 0)
    if init and fork:
        raise UserError("give either --init or --fork")
    address = address or (own_address() if workers != 0 else None)
    workers, gpus = choose_hardware(workers, address, gpus)
    asked = read_values(Path(game)) if str(game).lower().endswith(".toml") else {"game": str(game)}
    asked |= flatten(settings or {}) | ({} if seed is None else {"seed": seed})
    run = RunFolder(Path(out).expanduser()) if out is not None else None
    if run:
        run.check_usable()
    if mirror:
        run = _fetch(Mirror(mirror), asked, run, fork)
    if fork:
        run = _fork(str(fork), asked, run)
    config, model = _prepare(asked, run, init)

    run, stop = run or RunFolder.fresh(config.game), limits or config.stop
    call = Call(run, config, model, stop, workers, address, gpus, mirror, started)
    with _interruptible() as interrupt:
        if restarts:
            return call.supervise(restarts, interrupt, report)
        return call.train(interrupt, report)


def _fetch(
    mirror: Mirror, asked: Values, run: RunFolder | None, fork: str | Path | None
) -> RunFolder | None:
    """The mirror's run, if there is none here."""
    mirror.look()
    if run and run.config.exists():
        mirror.check(run)
    elif mirror.holds_run:
        run = run or RunFolder.fresh(game_of(asked).name)
        with run.assembling() as staged:
            mirror.fetch(staged)
            if fork and not was_forked(staged, str(fork)):
                raise UserError(f"that mirror's run is not a fork of {fork}: choose a new --mirror")
            resolve(asked, staged.config, "the mirror's run")
    return run


def _fork(name: str, asked: Values, run: RunFolder | None) -> RunFolder:
    """The same command again resumes the fork."""
    if run and run.config.exists():
        if not was_forked(run, name):
            raise UserError(f"{run.path} is not a fork of {name}: choose a new --out")
        return run
    fork = Fork.at(name)
    config = fork.config() | ({"seed": asked["seed"]} if "seed" in asked else {})
    run = run or RunFolder.fresh(game_of(asked).name)
    with run.assembling() as staged:
        staged.config.write_text(tomli_w.dumps(config))
        resolve(asked, staged.config, name)
        fork.copy_to(staged)
    return run


def _limits(time: str | float | None, steps: int | None) -> StopSettings | None:
    if time is None and steps is None:
        return None
    if steps is not None:
        check_range("steps", steps, 1)
    return StopSettings(time=0 if time is None else seconds_of(time), steps=steps or 0)


def _prepare(asked: Values, run: RunFolder | None, init: str | Path | None) -> tuple[Config, Model]:
    """Checks the settings before any is written. Returns the model to start from, too."""
    game = game_of(asked)
    stored = run.config if run and run.config.exists() else None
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
        model = dataclasses.replace(model, provenance={"init": origin})
        saved = list(run.checkpoint_folders().values()) if run else []
        if saved and Model.load(RunFolder(saved[0]).model).digest != model.digest:
            raise UserError(f"this run did not start from {init}: drop --init to resume it")
    for board in config.selfplay.boards:
        model.bind(load_game(board))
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
