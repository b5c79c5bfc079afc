"""A study's runs: one for each variant and seed, each on one core."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from azero.base.errors import Diverged, UserError
from azero.base.files import read_text, write_atomically
from azero.cluster.pool import Memory, Pool
from azero.networks.model import Model
from azero.storage.folder import RunFolder
from azero.studies.code import digest_of_code
from azero.studies.plan import Plan, Variant
from azero.training.clock import WORK
from azero.training.preparation import interruptible
from azero.training.provenance import changes
from azero.training.settings import Config
from azero.training.supervisor import Call

RUNS = "variants"  # the folder of them all


def spent(model: Model, limit: str) -> float:
    """How much of that kind of limit lies behind it."""
    return model.provenance.get(WORK if limit == "cpu_time" else limit, 0)


@dataclass(frozen=True)
class Run:
    variant: Variant
    config: Config
    path: Path

    @property
    def failure(self) -> str:
        """Why it diverged, if it did."""
        return read_text(self.failure_file) if self.failure_file.exists() else ""

    @property
    def failure_file(self) -> Path:
        return self.path / "failure.txt"

    @property
    def _digest_file(self) -> Path:
        return self.path.with_suffix(".sha256")

    def note_code(self) -> None:
        if digest := digest_of_code(self.config):
            self.path.parent.mkdir(exist_ok=True)
            write_atomically(self._digest_file, digest.encode())

    def checkpoints(self) -> list[Model]:
        folders = RunFolder(self.path).checkpoint_folders().values()
        return [Model.load(RunFolder(folder).model) for folder in folders]

    def is_over(self, plan: Plan) -> bool:
        """It raises if the file now asks for another run than the one in this folder."""
        folders = list(RunFolder(self.path).checkpoint_folders().values())
        if not folders:
            return False
        newest = Model.load(RunFolder(folders[-1]).model)
        for key, (was, now) in changes(newest, self.config).items():
            if not key.startswith(("stop.", "checkpoints.", "recovery.")):
                raise UserError(
                    f"the variant {self.variant.name!r} was run with {key} = {was!r}, not {now!r}: "
                    f"rename it, delete {self.path.parent}, or choose a new --out"
                )
        if self._digest_file.exists() and read_text(self._digest_file) != digest_of_code(
            self.config
        ):
            raise UserError(
                f"the code of the variant {self.variant.name!r} has changed since it was run: "
                f"rename the variant, delete {self.path.parent}, or choose a new --out"
            )
        return bool(self.failure) or spent(newest, plan.limit) >= plan.budget


def runs_of(plan: Plan, out: Path) -> list[Run]:
    """Seed by seed, so that a study which is cut short has as much of every variant."""
    first = plan.variants[0].config.seed
    return [
        Run(v, v.config.model_copy(update={"seed": seed}), out / RUNS / v.folder / f"seed-{seed}")
        for seed in range(first, first + plan.settings.seeds)
        for v in plan.variants
    ]


def train_all(pool: Pool, runs: Sequence[Run]) -> Iterator[Run]:
    """Yields each as it ends."""
    waiting, running = deque(runs), dict[Future[None], Run]()
    while waiting or running:
        if waiting and len(running) < pool.capacity:
            run = waiting.popleft()
            run.note_code()
            running[pool.submit(_train, run)] = run
        else:
            pool.wait(0.2)
        for future in [future for future in running if future.done()]:
            future.result()
            yield running.pop(future)


def _train(memory: Memory, run: Run) -> None:
    """On a worker, or in this process. It goes on from the run's newest checkpoint."""
    if not run.path.parent.parent.is_dir():
        raise UserError(f"a worker cannot see {run.path.parent.parent}: choose a shared --out")
    folder, stop = RunFolder(run.path), run.config.stop
    if stop.steps:  # unlike the other two, this limit is one call's
        stop = stop.model_copy(update={"steps": max(1, stop.steps - folder.saved_steps())})
    call = Call(folder, run.config, None, stop, 0, None, 0, None, time.monotonic())
    try:
        with interruptible() as interrupt:
            if call.train(interrupt, lambda progress: None).interrupted:
                raise KeyboardInterrupt
    except Diverged as error:
        write_atomically(run.failure_file, str(error).partition(": resume")[0].encode())
