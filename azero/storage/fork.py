"""A new run that shares another's past, up to one of its checkpoints."""

import logging
import os
import shutil
from dataclasses import dataclass
from typing import Any

from azero.base.errors import UserError
from azero.base.files import append_json, read_json_log, user_path
from azero.storage.checkpoints import Checkpoint, load_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.metrics import metrics_row
from azero.storage.run_games import shards_in

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fork:
    name: str
    source: RunFolder
    checkpoint: Checkpoint

    @classmethod
    def at(cls, name: str) -> "Fork":
        """From RUN@STEP, or from RUN for its newest checkpoint."""
        path, _, step = name.rpartition("@")
        if user_path(name).exists() or not step.isdecimal():
            path, step = name, ""
        source = RunFolder(user_path(path))
        if not source.checkpoint_folders():
            raise UserError(f"{path} is not a run with checkpoints: give --fork RUN or RUN@STEP")
        source.check_self_play()
        folder = source.checkpoint(int(step or source.saved_steps()))
        if not (checkpoint := load_checkpoint(folder)):
            raise UserError(f"{folder} is damaged: give another step, as in --fork RUN@STEP")
        return cls(name, source, checkpoint)

    def config(self) -> dict[str, Any]:
        """The one that was in force at the checkpoint."""
        return self.checkpoint.model.provenance["config"]

    def copy_to(self, run: RunFolder, steps: int, replacing: bool = False) -> None:
        """Its games, and its past up to that step: but for that checkpoint, if `replacing`."""
        counters = self.checkpoint.counters
        for step, folder in self.source.checkpoint_folders().items():
            if step < steps or (step == steps and not replacing):
                shutil.copytree(folder, run.checkpoints / folder.name)
        run.games.mkdir()
        for shard in shards_in(self.source.games):
            if shard.games <= counters.games:
                try:
                    os.link(shard.path, run.games / shard.path.name)  # they never change
                except OSError:
                    shutil.copy(shard.path, run.games)
        if counters.games and not shards_in(run.games):
            log.warning("the games of %s have been deleted: the fork starts with none", self.name)
        rows = [r for _, r in read_json_log(self.source.metrics) if r["steps"] <= steps]
        origin = metrics_row("fork", steps, {"source": self.name})
        append_json(run.metrics, *(rows if steps else []), origin)


def was_forked(run: RunFolder, name: str) -> bool:
    return any(row.get("source") == name for _, row in read_json_log(run.metrics))
