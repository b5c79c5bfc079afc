"""Kills and pauses the parts of a run at random moments, and checks that nothing stored is lost.

python -m experiments.faults [FAULTS [RESULTS [SEED]]]

The driver is the `azero train` command, and the learner is the child that it restarts. After each
fault the run must be back at full strength, with every worker playing, save new games, and pass the
audit. SIGUSR1 ends the study after the present fault.

Each call adds one run to the results, with a seed of its own, so that a long study can be made in
pieces, and several at once. A run that fails leaves its folder. Its seed gives the same faults
again, though not at the same moments.
"""

import json
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fsspec
import psutil

from azero.base.files import PARTIAL, read_json_log
from azero.storage.folder import RunFolder
from azero.storage.mirror import Mirror
from azero.storage.run_games import shards_in
from experiments.faults.audit import Audit
from experiments.faults.rig import MIRROR, Rig, family, rig_in, signal_all

FAULTS = {  # how often each comes in a round; a new trainer costs the most to start
    "kill worker": 5,
    "kill inference actor": 3,
    "kill node": 3,
    "kill GPU node": 2,
    "kill store": 4,
    "kill learner": 1,
    "kill learner in a save": 1,
    "kill driver": 1,
    "kill driver in a save": 1,
    "kill driver and its disk": 1,
    "stop worker for good": 1,
    "stop inference actor for good": 1,
    "pause node": 3,
    "pause GPU node": 3,
    "pause learner": 3,
    "pause store": 3,
}
_PAUSE_SECONDS = 1, 8


def wait_for(condition: Callable[[], Any], interval: float = 0.5, seconds: float = 600) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the run did not go on")
        time.sleep(interval)
    return found


class Study:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.run, self.audit = rig, rig.run, Audit(rig.run)
        self.half_done = 0  # saves

    def strike(self, fault: str) -> int:
        """Returns how many actors the present learner must replace."""
        rig, (verb, _, victim) = self.rig, fault.partition(" ")
        if verb == "pause":
            signal_all(paused := self.processes(victim), "suspend")
            time.sleep(random.uniform(*_PAUSE_SECONDS))
            signal_all(paused, "resume")
        elif victim.startswith(("worker", "inference")):
            actor = random.choice(rig.actors("Worker" if victim.startswith("worker") else "Device"))
            actor.kill() if verb == "kill" else actor.suspend()
            return 1
        elif victim.endswith("node"):
            rig.remove_node(gpu := victim == "GPU node")
            rig.start_node(gpu)
            return 1 + gpu
        elif victim == "store":
            with rig.store:
                wait_for(lambda: len(rig.store.net_connections()) > 1, 0.01)  # during an update
                rig.store.kill()
            time.sleep(random.uniform(*_PAUSE_SECONDS))
            rig.start_store()
        else:
            self.kill_trainer(victim)
        return 0

    def processes(self, victim: str) -> list[psutil.Process]:
        if victim.endswith("node"):
            return self.rig.node(gpu=victim == "GPU node")
        return [self.rig.store] if victim == "store" else self.rig.driver.children()

    def kill_trainer(self, victim: str) -> None:
        rig, driver = self.rig, victim.startswith("driver")
        doomed = family(rig.driver) if driver else rig.driver.children()
        if victim.endswith("save"):
            wait_for(lambda: list(self.run.checkpoints.glob(f"*{PARTIAL}")), 0.005)
            time.sleep(random.uniform(0, 0.05))
        signal_all(doomed, "kill")
        self.half_done += any(self.run.path.glob(f"*/*{PARTIAL}"))
        if driver:
            rig.driver.communicate()
            if victim.endswith("disk"):
                shutil.rmtree(self.run.path)
            rig.start_driver()
        if victim.endswith("disk"):
            wait_for(self.run.config.exists, 0.05)
            assert self.run.saved_steps()
            self.audit.forget_missing()

    def latest(self) -> dict[str, Any]:
        """The last row of training in the metrics."""
        assert self.rig.driver.poll() is None, self.run.path.with_suffix(".log").read_text()[-3000:]
        rows = (row for _, row in read_json_log(self.run.metrics) if row["kind"] == "train")
        return next(reversed(list(rows)), {"time": 0, "worker_restarts": 0})

    def saved(self) -> tuple[int, int]:
        """The newest checkpoint's step, and the stored games."""
        games = max((shard.games for shard in shards_in(self.run.games)), default=0)
        return self.run.saved_steps(), games

    def mirrored_step(self) -> int:
        store = fsspec.filesystem("s3", use_listings_cache=False)
        whole = store.glob(f"{MIRROR}/checkpoints/*/counters.json")
        return max((int(path.split("/")[-2]) for path in whole), default=0)

    def await_recovery(self, restarts: int) -> None:
        since = time.time()

        def at_full_strength() -> bool:
            row = self.latest()
            fresh = row["time"] > since and row["worker_restarts"] >= restarts
            return fresh and (row["workers"], row["devices"]) == (2, 1)

        wait_for(lambda: at_full_strength() and self.rig.playing(since) == 2, 1)
        for _ in range(2):  # the first save may hold only what was under way
            old = self.saved()
            wait_for(lambda old=old: all(b > a for a, b in zip(old, self.saved(), strict=True)))
        self.audit.check()

    def inflict(self, fault: str) -> None:
        time.sleep(random.uniform(0, 1.5))
        restarts = self.latest()["worker_restarts"]
        replaced = self.strike(fault)
        step = self.run.saved_steps()
        self.await_recovery(restarts + replaced if replaced else 0)
        if fault.endswith("store"):
            wait_for(lambda: self.mirrored_step() > step, 2)

    def finish(self) -> dict[str, int]:
        self.rig.driver.terminate()
        result = json.loads(self.rig.driver.communicate()[0])
        self.audit.check_ended(result)
        mirror, copy = Mirror(MIRROR), RunFolder(self.run.path.with_name("copy"))
        mirror.look()
        mirror.fetch(copy)
        Audit(copy).check_ended(result)
        return {"games": result["games"], "steps": result["steps"]}


def main(
    faults: int | str = 1000,
    results: Path | str = "experiments/faults/results.json",
    given: str = "",
) -> None:
    random.seed(seed := int(given) if given else random.randrange(2**32))
    plan = list[str]()  # rounds of all the kinds, each in a new order
    while len(plan) < int(faults):
        plan += random.sample(list(FAULTS), sum(FAULTS.values()), counts=FAULTS.values())
    survived, enough = Counter[str](), threading.Event()
    print("in", folder := Path(tempfile.mkdtemp()), "with seed", seed, file=sys.stderr)
    with rig_in(folder) as rig:
        signal.signal(signal.SIGUSR1, lambda *_: enough.set())  # Ray takes over SIGTERM
        study = Study(rig)
        study.await_recovery(0)
        wait_for(study.mirrored_step, 2)
        for number, fault in enumerate(plan[: int(faults)], 1):
            study.inflict(fault)
            survived[fault] += 1
            print(number, fault, study.saved(), file=sys.stderr)
            if enough.is_set():
                break
        found = {"seed": seed, "faults": dict(sorted(survived.items()))}
        found |= {"saves left half done": study.half_done, **study.finish()}
    shutil.rmtree(folder)
    runs = json.loads(Path(results).read_text()) if Path(results).exists() else []
    Path(results).write_text(json.dumps([*runs, found], indent=1) + "\n")
    print(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
