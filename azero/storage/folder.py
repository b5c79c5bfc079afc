"""The names inside a run's folder, and the lock that keeps a second writer out."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from azero.base.errors import RunError, UserError
from azero.base.files import PARTIAL, locked, make_folder, slug

MANIFEST = "dataset.json"  # marks a data set
_LEASE_SECONDS = 30.0  # of silence, after which a trainer on another machine counts as dead


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.model = path / "model.safetensors"
        self.games = path / "games"
        self.checkpoints = path / "checkpoints"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.evaluation = path / "evaluation.jsonl"
        self.solution = path / "best.jsonl"  # of a puzzle
        self.ratings = path / "ratings"
        self.identity = path / "identity"  # random: tells this run's mirror from any other's
        self.dataset = path / "dataset.sha256"  # marks a fit, and names what it is fitted to
        self._lease: filelock.SoftFileLease | None = None  # while it is being written

    @classmethod
    def fresh(cls, game: str) -> "RunFolder":
        """A new, empty folder, such as `runs/GAME-3`."""
        parent = Path("runs")
        if _is_a_jobs_scratch(parent):
            parent = Path.home() / "runs"
        make_folder(parent)
        for number in itertools.count(1):
            path = parent / f"{slug(game)}-{number}"
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
        return cls(path)

    def checkpoint_folders(self) -> dict[int, Path]:
        """By step, oldest first."""
        folders = [path for path in self.checkpoints.glob("*") if path.name.isdecimal()]
        return dict(sorted((int(path.name), path) for path in folders))

    def saved_steps(self) -> int:
        return max(self.checkpoint_folders(), default=0)

    def checkpoint(self, step: int) -> Path:
        kept = self.checkpoint_folders()
        if step not in kept:
            raise UserError(f"{self.path} has no checkpoint at step {step}; it has {list(kept)}")
        return kept[step]

    def check_usable(self) -> None:
        """A folder with other things in it is left alone."""
        if _is_a_jobs_scratch(self.path):
            raise UserError(
                f"{self.path} is in this job's working folder, which Ray deletes: "
                "give an absolute --out"
            )
        if (self.path / MANIFEST).exists():
            raise UserError(f"{self.path} is a data set: choose another --out")
        unsaved = self.config.exists() and not self.checkpoint_folders()
        if unsaved and not self.config.read_bytes().startswith(b"format = "):
            raise UserError(f"a run would overwrite your {self.config}: choose another --out")
        if unsaved and self.model.exists():
            raise UserError(
                f"{self.path} has a model but no checkpoint to resume: go on with "
                f"--init {self.path}, and a new --out"
            )
        if self.path.is_dir() and not self.config.exists():
            names = {path.name for path in self.path.iterdir() if path.suffix != PARTIAL}
            own = [path for path in vars(self).values() if isinstance(path, Path)]
            if names & {path.name for path in own if path != self.path}:
                raise UserError(f"{self.path} holds files but no config.toml: choose another --out")

    def check_self_play(self) -> None:
        if self.dataset.exists():
            raise UserError(
                f"{self.path} is a fit: continue it by self-play with --init {self.path}, "
                "and a new --out"
            )

    def free_megabytes(self) -> int:
        return shutil.disk_usage(self.path).free // 10**6

    @contextlib.contextmanager
    def assembling(self) -> Iterator["RunFolder"]:
        """A place to copy a run to, which becomes this run only if the copy succeeds."""
        with self.writing():
            staged = RunFolder(self.path / f"copy{PARTIAL}")
            shutil.rmtree(staged.path, ignore_errors=True)
            staged.path.mkdir()
            try:
                yield staged
                for path in sorted(staged.path.iterdir(), key=lambda path: path == staged.config):
                    path.rename(self.path / path.name)
            finally:
                shutil.rmtree(staged.path)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the run's lock, and clears away what a crash left half written."""
        with locked(self.path, "another trainer"), self._leased():
            for folder in (self.games, self.checkpoints):
                for path in folder.glob(f"*{PARTIAL}*"):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            yield

    def check_held(self) -> None:
        """Before a write: another trainer may have taken the run while this one was suspended."""
        if (lease := self._lease) and (not (owner := lease.owner) or owner.token != lease.token):
            raise RunError(f"another trainer has taken over {self.path}, so this one stops")

    @contextlib.contextmanager
    def _leased(self) -> Iterator[None]:
        """On many shared file systems, a lock holds on one machine only. A lease holds on all."""
        lease = filelock.SoftFileLease(
            self.path / ".lease", lease_duration=_LEASE_SECONDS, thread_local=False
        )
        try:
            held = lease.acquire(timeout=1.2 * _LEASE_SECONDS)
        except filelock.Timeout:
            raise UserError(
                f"a trainer on another machine is using {self.path}: stop it, or choose another "
                "--out"
            ) from None
        except OSError as error:
            raise RunError(f"cannot write to {self.path}: {error.strerror}") from None
        with held:
            self._lease = lease
            try:
                yield
            finally:
                self._lease = None


def _is_a_jobs_scratch(path: Path) -> bool:
    """Ray unpacks a job's `--working-dir` into a temporary folder, and runs the job there."""
    return "/runtime_resources/working_dir_files/" in path.resolve().as_posix()
