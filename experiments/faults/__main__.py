"""Kills a run's processes at random moments, and checks that nothing stored is lost.

python -m experiments.faults [KILLS [RESULTS]]

The driver is the `azero train` command, and the learner is the child that it restarts.
"""

import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

import azero
from azero.base.files import PARTIAL, read_json_log
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from azero.storage.run_games import shards_in

BATCH, SAMPLES_PER_POSITION = 16, 2
SETTINGS = {
    "network.channels": 8,
    "network.blocks": 1,
    "search.simulations": 4,
    "selfplay.games": 16,
    "learner.batch_size": BATCH,
    "learner.samples_per_position": SAMPLES_PER_POSITION,
    "checkpoints.every": 0.7,
    "evaluation.share": 0,
}
VICTIMS = ["actor", "learner", "driver", "learner in a save", "driver in a save"]


def wait_for(condition: Callable[[], Any], seconds: float = 300) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the run did not go on")
        time.sleep(0.002)
    return found


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


class Victim:
    def __init__(self, run: RunFolder) -> None:
        self.run, self.stored = run, {}
        self.launch()

    def launch(self) -> None:
        command = [sys.executable, "-m", "azero", "train", "tic_tac_toe", f"--out={self.run.path}"]
        command += ["--workers=1", "--time=1d", "--restarts=1000", "--json"]
        command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
        self.driver = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def saved(self) -> tuple[int, int]:
        """The newest checkpoint's step, and the stored games."""
        games = max((shard.games for shard in shards_in(self.run.games)), default=0)
        return self.run.saved_steps(), games

    def await_progress(self) -> None:
        """Two more saves with new games: the first may hold only what was under way."""
        for _ in range(2):
            old = self.saved()
            wait_for(lambda old=old: all(b > a for a, b in zip(old, self.saved(), strict=True)))

    def strike(self, victim: str) -> bool:
        """Returns whether a save was left half done."""
        family, (learner,) = self.driver.children(recursive=True), self.driver.children()
        self.stored |= {shard.path: shard.path.read_bytes() for shard in shards_in(self.run.games)}
        if victim == "actor":
            actors = [process for process in family if process.name().startswith("ray::Worker")]
            assert actors
            kill(actors)
            return False
        if victim.endswith("save"):
            wait_for(lambda: list(self.run.path.glob(f"*/*{PARTIAL}")))
            time.sleep(random.uniform(0, 0.05))
        kill([self.driver, learner] if victim.startswith("driver") else [learner])
        half_done = any(self.run.path.glob(f"*/*{PARTIAL}"))
        kill(family)  # its Ray would take a minute to end by itself
        if victim.startswith("driver"):
            self.driver.communicate()
            self.launch()
        return half_done

    def finish(self) -> dict[str, int]:
        self.driver.terminate()
        result = json.loads(self.driver.communicate()[0])
        assert all(path.read_bytes() == data for path, data in self.stored.items())
        games = positions = 0
        for shard in shards_in(self.run.games):
            records = azero.load_games(shard.path)
            games, positions = games + len(records), positions + sum(r.positions for r in records)
            assert (games, positions) == (shard.games, shard.positions)
        checkpoint = newest_checkpoint(self.run)
        assert checkpoint
        assert not list(self.run.checkpoints.glob("*damaged*"))
        counters = checkpoint.counters
        assert (result["games"], result["positions"]) == (games, positions)
        assert {int(a) for k, a in checkpoint.arrays.items() if "count" in k} == {result["steps"]}
        # Every stored position has earned its training exactly once.
        earned = counters.positions * SAMPLES_PER_POSITION
        assert earned == counters.steps * BATCH + counters.samples_owed
        starts = sum(row["kind"] == "start" for _, row in read_json_log(self.run.metrics))
        return {"games": games, "steps": result["steps"], "resumes": starts - 1}


def main(kills: int | str = 50, results: Path | str = "experiments/faults/results.json") -> None:
    random.seed(0)
    plan, half_done = [VICTIMS[n % len(VICTIMS)] for n in range(int(kills))], 0
    random.shuffle(plan)
    with tempfile.TemporaryDirectory() as folder:
        victim = Victim(RunFolder(Path(folder)))
        try:
            for number, target in enumerate(plan, 1):
                victim.await_progress()
                time.sleep(random.uniform(0, 1))
                half_done += victim.strike(target)
                print(number, target, victim.saved(), file=sys.stderr)
            victim.await_progress()
            found = {"kills": Counter(plan), "saves left half done": half_done, **victim.finish()}
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                kill([*victim.driver.children(recursive=True), victim.driver])
    Path(results).write_text(json.dumps(found, indent=1) + "\n")
    print(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
