"""Runs on a real Ray cluster of several nodes, on loopback. test_cluster.py starts it."""

import logging.handlers
import signal
import sys
import time

import psutil

import azero
from azero.cluster.members import STAND_IN
from azero.cluster.session import NO_TPU, loopback_only
from azero.training import overview
from support.runs import TINY, metrics_of


def train(story, **options):
    """Trains while `story` lasts. It yields a test of the progress, and gets what passed it."""
    deadline, waiting = time.monotonic() + 900, next(story)

    def report(progress):
        nonlocal waiting
        if not waiting:
            return
        assert time.monotonic() < deadline, f"at line {story.gi_frame.f_lineno}: {progress}"
        if waiting(progress):
            try:
                waiting = story.send(progress)
            except StopIteration:
                waiting = None
                signal.raise_signal(signal.SIGINT)

    result = azero.train("tic_tac_toe", "run", time="1h", settings=TINY, report=report, **options)
    assert result.games == len(azero.load_games("run"))


def running(**counts):
    return lambda progress: counts.items() <= progress.recent.items()


def learning():
    """More steps than the games already in hand could pay for."""
    steps = []

    def test(progress):
        steps.append(progress.counters.steps + progress.counters.samples_owed / 16)
        return progress.counters.steps > steps[0] + 200

    return test


def nodes(cluster):
    first = cluster.add_node(num_cpus=1, resources=NO_TPU)

    def story():
        yield running(workers=1, nodes=1)
        yield learning()
        cluster.add_node(num_cpus=2, resources=NO_TPU)
        yield running(workers=3, nodes=2)
        cluster.remove_node(first, allow_graceful=False)
        yield running(workers=2, nodes=1)
        yield learning()

    train(story(), address=cluster.address)
    players = ["run:sims=2", "random"]
    assert azero.match("tic_tac_toe", *players, games=8, address=cluster.address).games == 8
    assert azero.rate("tic_tac_toe", players, games=2, address=cluster.address).new_games >= 6
    try:
        azero.train("tic_tac_toe", "run", gpus=1, address=cluster.address)
    except azero.UserError as error:
        print(error)


def devices(cluster):
    """Nodes claim a GPU, and on some of them the CPU stands in for it."""

    def add_node(usable):
        resources = NO_TPU | ({STAND_IN: 1} if usable else {})
        return cluster.add_node(num_cpus=1, num_gpus=1, resources=resources)

    unusable = add_node(usable=False)
    try:
        azero.train("tic_tac_toe", "run", gpus=1, address=cluster.address, settings=TINY)
    except azero.UserError as error:
        print(error)
    cluster.remove_node(unusable, allow_graceful=False)
    first, warnings = add_node(usable=True), logging.handlers.BufferingHandler(100)
    logging.getLogger("azero").addHandler(warnings)

    def beside_a_gpu(node):
        def test(_):
            rows = metrics_of("run", "cluster")
            own = [n for row in rows for n in row["nodes"] if n["name"].endswith(node.node_id[:6])]
            return any(n["workers"] and n["simulations_per_second"] and n["gpu_busy"] for n in own)

        return test

    def story():
        # Ray may have tried to start an actor on the node that has just gone.
        restarts = (yield beside_a_gpu(first)).recent["worker_restarts"]
        family = psutil.Process().children(recursive=True)
        (device,) = [
            p for p in family if p.name().startswith("ray::Device") and p.status() != "zombie"
        ]
        device.kill()
        yield running(workers=1, devices=1, worker_restarts=restarts + 1)
        yield learning()
        cluster.remove_node(first, allow_graceful=False)
        add_node(usable=False)
        yield lambda _: any("are left out" in each.getMessage() for each in warnings.buffer)
        yield running(workers=1, devices=0)
        yield learning()
        yield beside_a_gpu(add_node(usable=True))  # the one worker has moved there
        yield running(workers=1, devices=1, nodes=1)

    overview._LONGEST_SECONDS = 4
    train(story(), address=cluster.address, workers=1, gpus=1)
    assert azero.load_games("run")[-1].version > metrics_of("run", "train")[-1]["version"] / 2


if __name__ == "__main__":
    with loopback_only():
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 0, "resources": NO_TPU, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            {"nodes": nodes, "devices": devices}[sys.argv[1]](cluster)
        finally:
            cluster.shutdown()
