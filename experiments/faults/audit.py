"""What must be true of a run, whatever has happened to it."""

import json
from pathlib import Path

import azero
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.run_games import shards_in

BATCH, SAMPLES_PER_POSITION = 16, 2


class Audit:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._stored = run, dict[Path, bytes]()

    def forget_missing(self) -> None:
        """When the disk was lost, so were the games that had not reached the mirror."""
        self._stored = {path: data for path, data in self._stored.items() if path.exists()}

    def check(self) -> None:
        """The run may be going on."""
        counters = self._newest_counters()  # before the games that it counts
        assert all(path.read_bytes() == data for path, data in self._stored.items())
        totals = [(0, 0)]
        for shard in shards_in(self._run.games):
            if shard.path not in self._stored:
                records, (games, positions) = azero.load_games(shard.path), totals[-1]
                assert shard.games == games + len(records)
                assert shard.positions == positions + sum(record.positions for record in records)
                self._stored[shard.path] = shard.path.read_bytes()
            totals.append((shard.games, shard.positions))
        assert (counters["games"], counters["positions"]) in totals
        # Every stored position has earned its training exactly once.
        earned = counters["positions"] * SAMPLES_PER_POSITION
        assert earned == counters["steps"] * BATCH + counters["samples_owed"]
        assert not list(self._run.checkpoints.glob("*damaged*"))

    def check_ended(self, result: dict[str, int]) -> None:
        self.check()
        checkpoint = newest_checkpoint(self._run)
        assert checkpoint
        assert (result["games"], result["positions"]) == shards_in(self._run.games)[-1][:2]
        assert {int(a) for k, a in checkpoint.arrays.items() if "count" in k} == {result["steps"]}

    def _newest_counters(self) -> dict[str, float]:
        folder = self._run.checkpoint(self._run.saved_steps())
        return json.loads((folder / "counters.json").read_text())
