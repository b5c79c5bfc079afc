"""Real processes: Ray, signals and kills. Ray only ever starts through `azero.cluster`."""

import contextlib
import ipaddress
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import azero
from azero.storage.checkpoints import newest_checkpoint
from azero.storage.folder import RunFolder
from support.processes import wait_until
from support.runs import TINY_FLAGS, metrics_of

RUN = RunFolder(Path("run"))


def alive(processes):
    def running(process):
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


def workers_of(trainer):
    found = []
    for process in alive(trainer.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            found += [process] if " ".join(process.cmdline()).startswith("ray::Worker") else []
    return found


@contextlib.contextmanager
def training(*flags):
    command = [sys.executable, "-m", "azero", "train", "tic_tac_toe", "--out=run", "--json"]
    command += [*TINY_FLAGS, "--set=checkpoints.every=1", "--time=10m", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, start_new_session=True, **pipes) as trainer:
        try:
            yield trainer
        finally:
            with contextlib.suppress(psutil.Error):
                for process in [*trainer.children(recursive=True), trainer]:
                    process.kill()


def assert_totals_add_up(result):
    records = azero.load_games(RUN.path)
    assert result["games"] == len(records)
    assert result["positions"] == sum(record.positions for record in records)
    assert result["steps"] == newest_checkpoint(RUN).counters.steps


def test_a_run_stays_on_loopback_outlives_an_actor_and_saves_on_ctrl_c():
    with training("--workers=2") as trainer:
        wait_until(lambda: RUN.saved_steps() and len(workers_of(trainer)) == 2)
        family = trainer.children(recursive=True)
        sockets = [s for process in alive([trainer, *family]) for s in process.net_connections()]
        addresses = {
            ipaddress.ip_address(end.ip) for s in sockets for end in (s.laddr, s.raddr) if end
        }
        assert addresses
        assert all((getattr(a, "ipv4_mapped", None) or a).is_loopback for a in addresses)
        # The process that would probe cloud metadata and report usage is never started.
        assert not any("dashboard.py" in " ".join(process.cmdline()) for process in alive(family))

        for worker in workers_of(trainer):
            worker.kill()
        # While the learner is behind, no job goes out, and so no death is noticed.
        wait_until(lambda: '"worker_restarts": 2' in RUN.metrics.read_text())
        steps = RUN.saved_steps()
        wait_until(lambda: RUN.saved_steps() > steps + 300)
        family += trainer.children(recursive=True)
        os.killpg(trainer.pid, signal.SIGINT)  # as a terminal does
        out, err = trainer.communicate(timeout=120)
    result = json.loads(out)
    assert (trainer.returncode, result["interrupted"]) == (130, True)
    assert "Traceback" not in err
    assert not alive(family)
    assert_totals_add_up(result)
    rows = [json.loads(line) for line in RUN.metrics.read_text().splitlines()]
    assert rows[-1]["worker_restarts"] == 2
    assert rows[-1]["samples_owed"] < 50_000  # no more than the jobs in flight can earn


def test_a_run_saves_when_its_terminal_hangs_up():
    with training("--workers=1", "--set=checkpoints.every=1h") as trainer:
        wait_until(lambda: RUN.metrics.exists() and "policy_loss" in RUN.metrics.read_text())
        family = trainer.children(recursive=True)
        os.killpg(trainer.pid, signal.SIGHUP)
        result = json.loads(trainer.communicate(timeout=120)[0])
    assert result["steps"] > 0
    assert not alive(family)
    assert_totals_add_up(result)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_killed_run_takes_its_workers_with_it_and_resumes(workers):
    with training(f"--workers={workers}") as trainer:
        wait_until(lambda: len(RUN.checkpoint_folders()) > 2)
        family = trainer.children(recursive=True)
        # Ray's two agents spend a minute trying to report the death before they exit.
        agents = [process for process in alive(family) if process.cmdline()[0].endswith("Agent")]
        trainer.kill()
        trainer.wait()
        for agent in alive(agents):
            with contextlib.suppress(psutil.Error):
                agent.kill()
        wait_until(lambda: not alive(family), 60)
    steps = RUN.saved_steps()
    result = azero.train("tic_tac_toe", "run", steps=3, workers=0)
    assert result.steps == steps + 3
    assert_totals_add_up(vars(result))


@pytest.mark.slow
def test_hung_workers_are_replaced():
    with training("--workers=1", "--set=recovery.job_timeout=40") as trainer:
        wait_until(RUN.saved_steps)
        (hung,) = workers_of(trainer)
        hung.suspend()
        steps = RUN.saved_steps()
        wait_until(lambda: RUN.saved_steps() > steps + 300)
        wait_until(lambda: not alive([hung]))


def test_a_dead_learner_is_restarted_and_stops_when_its_supervisor_dies():
    with training("--workers=0", "--restarts=1") as supervisor:
        wait_until(RUN.saved_steps)
        (first,) = supervisor.children()
        first.kill()
        (second,) = wait_until(lambda: set(supervisor.children()) - {first})
        steps = RUN.saved_steps()
        wait_until(lambda: RUN.saved_steps() > steps)
        supervisor.kill()
        wait_until(lambda: not alive([second]))
    assert len(metrics_of("run", "start")) == 2
    assert_totals_add_up(metrics_of("run", "train")[-1])


@pytest.mark.parametrize("restarts", [0, 1])
def test_sigterm_saves(restarts):
    with training("--workers=0", "--set=checkpoints.every=1h", f"--restarts={restarts}") as trainer:
        wait_until(lambda: RUN.metrics.exists() and "policy_loss" in RUN.metrics.read_text())
        for process in [*trainer.children(), trainer]:  # as a scheduler does
            process.terminate()
        out, _ = trainer.communicate(timeout=120)
    assert json.loads(out)["steps"] > 0
    assert_totals_add_up(json.loads(out))


POOL_SCRIPT = """
import os, signal
import azero
from azero.cluster import open_pool, ray_pool

def stop_once(memory, mark=os.path.abspath("stopped")):
    if not os.path.exists(mark):
        open(mark, "w").close()
        os.kill(os.getpid(), signal.SIGSTOP)
    return "went on"

def fail(memory):
    raise azero.UserError("as it was raised")

def outcome(pool, job):
    future = pool.submit(job)
    try:
        while not future.done():
            pool.wait(1)
        return future.result()
    except (azero.UserError, azero.RunError) as error:
        return repr(error)

with open_pool(1) as pool:
    print(outcome(pool, fail))
    ray_pool._SILENCE_SECONDS = 1
    print(outcome(pool, stop_once))
    print(outcome(pool, lambda memory: os._exit(1)))
"""


def test_errors_cross_the_pool_and_every_dead_or_stopped_worker_is_noticed():
    reply = subprocess.run(
        [sys.executable, "-c", POOL_SCRIPT], capture_output=True, text=True, check=True
    )
    assert "UserError('as it was raised')" in reply.stdout
    assert "went on" in reply.stdout
    assert "a signal has stopped a worker" in reply.stderr
    assert "a worker failed 3 times in a row" in reply.stdout


def test_workers_play_the_same_match_as_one_process(tiny_run):
    arguments = ["match", "tic_tac_toe", f"{tiny_run}:sims=4", "mcts:sims=20", "--games=30"]
    command = [sys.executable, "-m", "azero", *arguments, "--workers=2", "--save=ray.jsonl"]
    subprocess.run(command, capture_output=True, check=True)
    azero.match(*arguments[1:4], games=30, save="local.jsonl")
    assert Path("ray.jsonl").read_text() == Path("local.jsonl").read_text()


DATA_SCRIPT = """
import azero
from azero.cluster.session import local_ray

with local_ray(cpus=2):
    azero.generate_data("tic_tac_toe", "mcts:sims=20", "ray", games=300, workers=2)
    azero.label_data("ray", "mcts:sims=8", "ray-labelled", games=60, workers=2)
"""


def test_workers_make_the_same_data_sets_as_one_process():
    subprocess.run([sys.executable, "-c", DATA_SCRIPT], check=True)
    local = azero.generate_data("tic_tac_toe", "mcts:sims=20", "local", games=300)
    assert azero.data_info("ray").sha256 == local.sha256
    labelled = azero.label_data("local", "mcts:sims=8", "local-labelled", games=60)
    assert azero.data_info("ray-labelled").sha256 == labelled.sha256 != local.sha256
