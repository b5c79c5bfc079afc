"""`azero train`."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from azero.base.arguments import check_range
from azero.base.errors import UserError
from azero.base.files import user_path
from azero.base.settings import flatten
from azero.cluster import own_address
from azero.storage.folder import RunFolder
from azero.storage.fork import Fork, was_forked
from azero.storage.mirror import Mirror
from azero.training.config import game_of, read_values, resolve
from azero.training.forking import make_fork
from azero.training.hardware import choose_hardware, learner_threads
from azero.training.preparation import interruptible, limits_of, settle
from azero.training.session import Report
from azero.training.settings import Values
from azero.training.supervisor import Call, TrainResult
from azero.training.tracking import checked_services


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
    track: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    report: Report = lambda progress: None,
) -> TrainResult:
    """Trains by self-play, or resumes the run in `out`, or else the one in `mirror`.

    `game` is a game string or a TOML file, and `settings` overrides it by dotted names. `time` and
    `steps` limit this call, in place of the config's `stop`. With `workers=0` everything runs in
    this process, and with `steps` on CPUs it repeats from the seed. Ctrl-C saves and returns.

    A new run starts from the weights `init`, or goes on from the checkpoint `fork`, with all of
    its training state. With `restarts`, the learner runs in a child process, which may die that
    many times. `track` is "wandb", "mlflow" or both.
    """
    started, limits = monotonic(), limits_of(time, steps)
    check_range("restarts", restarts, 0)
    track = checked_services(track)
    if init and fork:
        raise UserError("give either --init or --fork")
    address = address or (own_address() if workers != 0 else None)
    workers, gpus = choose_hardware(workers, address, gpus)
    is_file = str(game).lower().endswith(".toml")
    asked = read_values(user_path(game)) if is_file else {"game": str(game)}
    asked |= flatten(settings or {}) | ({} if seed is None else {"seed": seed})
    run = RunFolder(user_path(out)) if out is not None else None
    if run:
        run.check_usable()
        run.check_self_play()
    if mirror:
        run = _fetch(Mirror(mirror), asked, run, fork)
    if fork:
        run = _fork(str(fork), asked, run)
    threads = functools.partial(learner_threads, workers=workers, address=address)
    config, model = settle(asked, run, init, selfplay=True, gpu=bool(gpus), threads=threads)

    run, stop = run or RunFolder.fresh(config.game), limits or config.stop
    call = Call(run, config, model, stop, workers, address, gpus, mirror, started, track)
    with interruptible() as interrupt:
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
    run = run or RunFolder.fresh(game_of(asked).name)
    with run.assembling() as staged:
        make_fork(fork, asked, staged)
    return run
