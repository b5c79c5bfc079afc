"""A run on a cluster on loopback, with a mirror on a mock S3, and a handle on every part."""

import contextlib
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec
import psutil

from azero.cluster.members import STAND_IN
from azero.cluster.session import NO_TPU, loopback_only
from azero.storage.folder import RunFolder
from experiments.faults.audit import BATCH, SAMPLES_PER_POSITION

MIRROR = "s3://bucket/run"
SETTINGS = {
    "network.channels": 8,
    "network.blocks": 1,
    "search.simulations": 4,
    "selfplay.games": 16,
    "selfplay.first_games": 16,
    "learner.batch_size": BATCH,
    "learner.samples_per_position": SAMPLES_PER_POSITION,
    "checkpoints.every": 1.5,
    "checkpoints.keep": 3,
    "recovery.mirror_every": 5,
    "evaluation.share": 0,
}
_HERE = Path(__file__).parent
_SMALL = {"object_store_memory": 100 * 2**20, "include_log_monitor": False}


def signal_all(processes: list[psutil.Process], method: str) -> None:
    """`method` is kill, suspend or resume."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            getattr(process, method)()


def family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


class Rig:
    """One node has a CPU, and the other has a CPU and a stand-in GPU."""

    def __init__(self, run: RunFolder, cluster: Any, store_port: int) -> None:
        self.run, self._cluster, self._store_port, self._relay_port = run, cluster, store_port, 0
        self._nodes: dict[bool, Any] = {}  # by whether it has the GPU
        self.start_node(gpu=False)
        self.start_node(gpu=True)
        self.start_store()
        self.start_driver()

    def start_node(self, gpu: bool) -> None:
        resources = NO_TPU | ({STAND_IN: 1} if gpu else {})
        self._nodes[gpu] = self._cluster.add_node(
            num_cpus=1, num_gpus=int(gpu), resources=resources, wait=False, **_SMALL
        )

    def start_store(self) -> None:
        script, ports = _HERE / "relay.py", (self._relay_port, self._store_port)
        self.store = psutil.Popen(
            [sys.executable, script, *map(str, ports)], stdout=subprocess.PIPE
        )
        self._relay_port = int(self.store.stdout.readline())

    def start_driver(self) -> None:
        command = [sys.executable, "-m", "azero", "train", "tic_tac_toe", f"--out={self.run.path}"]
        command += [f"--address={self._cluster.address}", "--workers=2", f"--mirror={MIRROR}"]
        command += ["--time=30d", "--restarts=100000", "--json", f"--plugin={_HERE / 'idling.py'}"]
        command += [f"--set={key}={value}" for key, value in SETTINGS.items()]
        environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._relay_port}"}
        with self.run.path.with_suffix(".log").open("a") as log:
            self.driver = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment)

    def node(self, gpu: bool) -> list[psutil.Process]:
        """All of its processes."""
        (raylet,) = self._nodes[gpu].all_processes["raylet"]
        return family(psutil.Process(raylet.process.pid))

    def remove_node(self, gpu: bool) -> None:
        signal_all(self.node(gpu), "kill")
        self._cluster.remove_node(self._nodes[gpu], allow_graceful=False)

    def actors(self, kind: str) -> list[psutil.Process]:
        found = []
        for process in self.node(gpu=False) + self.node(gpu=True):
            with contextlib.suppress(psutil.Error):
                found += [process] if "".join(process.cmdline()).startswith(f"ray::{kind}") else []
        return found

    def playing(self, since: float) -> int:
        """How many workers have played since then."""
        signs = (self.run.path.with_name("signs") / str(p.pid) for p in self.actors("Worker"))
        return sum(sign.exists() and sign.stat().st_mtime > since for sign in signs)


@contextlib.contextmanager
def rig_in(folder: Path) -> Iterator[Rig]:
    (folder / "signs").mkdir()
    os.environ["SIGNS_OF_PLAY"] = str(folder / "signs")
    with _mock_s3(folder) as port, loopback_only():
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 0, "resources": NO_TPU, "include_dashboard": False, **_SMALL}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield Rig(RunFolder(folder / "run"), cluster, port)
        finally:
            signal_all(psutil.Process().children(recursive=True), "kill")
            cluster.shutdown()


@contextlib.contextmanager
def _mock_s3(folder: Path) -> Iterator[int]:
    """Its clients have their credentials, and look for no others."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    port = server.get_host_and_port()[1]
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=str(folder / "none"),
        AWS_SHARED_CREDENTIALS_FILE=str(folder / "none"),
        no_proxy="127.0.0.1",
    )
    fsspec.filesystem("s3").mkdir("bucket")
    try:
        yield port
    finally:
        server.stop()
