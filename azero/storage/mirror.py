"""A copy of a run in an fsspec store, from which it can resume when its disk is gone.

Games go up oldest first, and before any checkpoint that counts them. A checkpoint's counters go
last, and mark it as whole. So the copy is a valid run at every moment.
"""

import contextlib
import logging
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

import fsspec

from azero.base.errors import RunError, Unreachable, UserError
from azero.base.files import PARTIAL, write_atomically
from azero.base.passwords import censored, without_password
from azero.storage.folder import RunFolder
from azero.storage.run_games import shards_in

log = logging.getLogger(__name__)

_WRITER = "writer"  # names the one trainer that may update the copy
_COUNTERS = "counters.json"


class Mirror:
    def __init__(self, url: str) -> None:
        self._url, self._shown = url, without_password(url)
        self._files: set[str] = set()
        self._ratings: dict[Path, int] = {}  # with the times of the versions that have gone up
        self._may_delete = True  # until the store is seen to refuse
        self._writer = b""  # until this one has claimed the copy

    def look(self) -> None:
        """Finds out what the store holds."""
        with self._reaching():
            self._store, root = fsspec.core.url_to_fs(self._url, skip_instance_cache=True)
            self._root = root.rstrip("/")
            self._identity = self._read_identity()
            self._files = set(self._list(self._root))
            if self._identity and "identity" not in self._files:
                raise OSError("it holds a run, but does not list its files")
        if self._files and not self._identity:
            raise UserError(f"{self._shown} holds files but no run: choose an empty --mirror")

    @property
    def holds_run(self) -> bool:
        return "config.toml" in self._files

    def fetch(self, run: RunFolder) -> None:
        if not (whole := self._checkpoints()):
            log.warning("%s has no checkpoint yet: only its games and config are kept", self._shown)
        with self._reaching():
            for name in sorted(self._files - {_WRITER}):
                parts = name.split("/")
                if ".." not in parts and (parts[0] != "checkpoints" or parts[1] in whole):
                    (run.path / name).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(run.path / name, self._get(name))

    def check(self, run: RunFolder) -> None:
        """Refuses a run whose updates would overwrite what only the mirror has."""
        if not self.holds_run:
            return
        if not run.identity.exists() or run.identity.read_bytes() != self._identity:
            raise UserError(f"{self._shown} mirrors another run: choose another --mirror or --out")
        ours = [f"games/{shard.path.name}" for shard in shards_in(run.games)]
        newest = max((name for name in self._files if name.startswith("games/")), default="")
        if newest not in ours and newest > min(ours, default=""):
            raise UserError(
                f"{self._shown} has games that {run.path} lacks: resume it into a new --out"
            )
        step = max(self._checkpoints(), default="0")
        if int(step) > run.saved_steps() and not any(run.checkpoints.glob(f"{step}.damaged-*")):
            raise UserError(
                f"{self._shown} has a newer checkpoint than {run.path}: resume it into a new --out"
            )

    @contextlib.contextmanager
    def following(self, run: RunFolder, interval: float, patient: bool = False) -> Iterator[None]:
        """Updates the copy in the background, and once more at the end.

        It outlasts an outage; if `patient`, also one that has begun already.
        """
        if not run.identity.exists():
            write_atomically(run.identity, uuid.uuid4().hex.encode())
        try:
            self._claim(run)
        except Unreachable:
            if not patient:
                raise
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(interval):
                if problem := self._try_update(run, everything=False):
                    log.warning("%s", problem)

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            problem = self._try_update(run, everything=True)
        if problem:
            raise RunError(f"{problem}. {run.path} itself is complete.")

    def _claim(self, run: RunFolder) -> None:
        self.look()
        self.check(run)
        writer = uuid.uuid4().hex.encode()
        with self._reaching():
            self._upload(run, run.identity)
            self._put(_WRITER, writer)
            self._upload(run, run.config)
        self._writer = writer

    def _try_update(self, run: RunFolder, everything: bool) -> str:
        try:
            self._update(run, everything)
        except Exception as error:  # each store raises its own kinds
            return f"cannot update the mirror {self._shown}: {self._reason(error)}"
        return ""

    def _update(self, run: RunFolder, everything: bool) -> None:
        if not self._writer:
            self._claim(run)
        self._store.invalidate_cache()
        if self._get(_WRITER) != self._writer:
            raise RunError("another trainer has taken it over")
        # Both before the games that they count. By the time that those are up, the trainer may
        # have deleted every one of these folders, so the newest is read at once.
        folders = [*run.checkpoint_folders().values()]
        newest = self._read_if_lacking(folders[-1]) if folders else {}
        for shard in shards_in(run.games):
            if f"games/{shard.path.name}" not in self._files:
                self._upload(run, shard.path)
        for folder in folders:
            if files := newest if folder == folders[-1] else self._read_if_lacking(folder):
                self._put_checkpoint(folder.name, files)
                everything = True
        if everything:  # the logs are long, and go up whole
            logs = [run.metrics, run.evaluation, *run.tensorboard.glob("*")]
            for path in filter(Path.exists, [*logs, run.model, run.config]):
                self._upload(run, path)
        self._update_ratings(run)
        whole, kept = self._checkpoints(), {folder.name for folder in folders}
        if folders and folders[-1].name in whole:
            steps = {name.split("/")[1] for name in self._files if name.startswith("checkpoints/")}
            for step in steps - kept:
                self._remove_checkpoint(step)

    def _update_ratings(self, run: RunFolder) -> None:
        for path in run.ratings.rglob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):  # `azero rate` may be at work
                changed = path.stat().st_mtime_ns
                if path.is_file() and path.suffix != PARTIAL and self._ratings.get(path) != changed:
                    self._upload(run, path)
                    self._ratings[path] = changed

    def _read_if_lacking(self, folder: Path) -> dict[str, bytes]:
        """A checkpoint's files, unless the copy has it. After a crash, a step may be saved anew."""
        try:
            counters = (folder / _COUNTERS).read_bytes()
            name = f"checkpoints/{folder.name}/{_COUNTERS}"
            if name in self._files and self._get(name) == counters:
                return {}
            paths = [path for path in folder.rglob("*") if path.is_file()]
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        except FileNotFoundError:
            if folder.exists():
                raise
            return {}
        return files if folder.exists() else {}  # or else the trainer has just deleted it

    def _put_checkpoint(self, step: str, files: dict[str, bytes]) -> None:
        self._remove_checkpoint(step)
        for name in sorted(files, key=lambda name: name == _COUNTERS):
            self._put(f"checkpoints/{step}/{name}", files[name])

    def _remove_checkpoint(self, step: str) -> None:
        folder = f"checkpoints/{step}"
        if names := {name for name in self._files if name.startswith(f"{folder}/")}:
            self._files -= names
            for name, tree in ((f"{folder}/{_COUNTERS}", False), (folder, True)):
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    self._store.rm(f"{self._root}/{name}", recursive=tree)
            self._store.invalidate_cache()  # S3 refuses a bulk delete without an error
            if self._may_delete and any(self._list(f"{self._root}/{folder}")):
                self._may_delete = False
                log.warning(
                    "the mirror %s does not allow deletes, so old checkpoints pile up in it",
                    self._shown,
                )

    def _checkpoints(self) -> set[str]:
        return {name.split("/")[1] for name in self._files if name.endswith(f"/{_COUNTERS}")}

    def _read_identity(self) -> bytes | None:
        try:
            return self._get("identity")
        except FileNotFoundError:
            return None

    def _list(self, folder: str) -> Iterator[str]:
        """The files below it. fsspec's own `find` takes a folder that it cannot list as empty."""
        try:
            entries = self._store.ls(folder, detail=True)
        except FileNotFoundError:
            return
        for entry in entries:
            path = entry["name"]
            if entry["type"] == "directory" and path.rstrip("/") != folder:
                yield from self._list(path.rstrip("/"))
            elif entry["type"] != "directory" and not path.endswith((PARTIAL, "/")):
                yield path.removeprefix(f"{self._root}/")

    def _get(self, name: str) -> bytes:
        return self._store.cat_file(f"{self._root}/{name}")

    def _upload(self, run: RunFolder, path: Path) -> None:
        self._put(path.relative_to(run.path).as_posix(), path.read_bytes())

    def _put(self, name: str, data: bytes) -> None:
        store, path = self._store, f"{self._root}/{name}"
        if store.async_impl:  # an object store has no folders, and shows no half-written file
            store.pipe_file(path, data)
        else:
            store.makedirs(path.rpartition("/")[0], exist_ok=True)
            store.pipe_file(path + PARTIAL, data)
            store.mv(path + PARTIAL, path)
        self._files.add(name)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = self._reason(error)
            raise Unreachable(f"cannot use the mirror {self._shown}: {reason}") from None

    def _reason(self, error: Exception) -> str:
        return " ".join(censored(str(error), self._url).split())[:300] or type(error).__name__
