import itertools
import json
import logging
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "1"

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True, scope="session")
def _with_scratch_tokens(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AZERO_MODELS", str(tmp_path / "named"))


@pytest.fixture
def without_plugins(monkeypatch):
    """Starts with none loaded, and forgets those that the test loads."""
    from azero.plugins import blame, catalogue

    monkeypatch.setattr(catalogue, "_loaded", {})
    monkeypatch.setattr(catalogue, "_imported", {})
    monkeypatch.setattr(sys, "path", sys.path.copy())
    caches = catalogue.game_class, catalogue._entries, catalogue._from_environment
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()
    for name in itertools.chain(*catalogue._imported.values()):
        sys.modules.pop(name, None)
    blame.paths.clear()
    blame.games.clear()


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs the command line in this process."""
    from azero.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["azero", *map(str, arguments)])
        capfd.readouterr()
        handler, logger = signal.getsignal(signal.SIGTERM), logging.getLogger("azero")
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:  # noqa: PT012
            patch.setattr(logger, "handlers", logger.handlers.copy())
            patch.setattr(logger, "propagate", True)
            main()
        signal.signal(signal.SIGTERM, handler)
        return Reply(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must fail as a user's mistake does, and returns the message."""

    def run(*arguments):
        reply = cli(*arguments)
        assert (reply.status, reply.out) == (2, "")
        assert reply.err.startswith("error: ")
        assert len(reply.err.splitlines()) <= 2
        return reply.err

    return run


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished tic-tac-toe run with three checkpoints. Copy it before changing it."""
    from support.runs import train_tiny

    path = tmp_path_factory.mktemp("tiny") / "run"
    for _ in range(2):
        train_tiny(path, steps=20)
    return path


@pytest.fixture
def run(tiny_run):
    """A copy of it, in `run`."""
    from azero.storage.folder import RunFolder

    return RunFolder(shutil.copytree(tiny_run, Path("run")))
