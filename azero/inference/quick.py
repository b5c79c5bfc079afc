"""The backend of an engine, which must start at once: ONNX Runtime, without importing JAX.

The graph of each shape of network is kept on disk, without its weights. One that is missing is
exported by another process, while the engine goes on talking.
"""

import contextlib
import functools
import gc
import hashlib
import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import platformdirs
from google.protobuf.message import DecodeError

from azero.base.files import PARTIAL
from azero.inference.onnx_session import Session
from azero.networks.model import Model
from azero.networks.onnx_graphs import named_inputs, with_constants
from azero.rules.game import Game, State
from azero.rules.graphs import Inputs

_LARGE = 1_000_000  # weights; a smaller network runs a few positions as fast on a CPU


class QuickBackend:
    """JAX runs a network that cannot be exported, and a large one where a GPU may be present."""

    def __init__(self, game: Game, model: Model) -> None:
        self._game, self._model, self._encoder = game, model, model.encoder_for(game)
        shapes = sorted((name, weight.shape) for name, weight in model.weights.items())
        key = repr((version("azero"), model.network, self._encoder.layout, shapes))
        name = f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.onnx"
        self._file = platformdirs.user_cache_path("azero") / "graphs" / name
        self._exporter: subprocess.Popen[bytes] | None = None
        self._backend: Any = None  # once it has been chosen
        self._threads = 1

    @property
    def is_exported(self) -> bool:
        """Then the weights are known to fit the game."""
        return self._file.exists()

    def set_threads(self, threads: int) -> None:
        self._threads, self._backend = threads, None

    def start(self, seconds: float = 0) -> None:
        """Gets ready to run, but waits no longer than that for an export."""
        if not (self.is_exported or self._exporter or "jax" in sys.modules):
            with tempfile.TemporaryFile() as job:
                pickle.dump((self._model, self._encoder.layout, self._file), job)
                job.seek(0)
                command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                self._exporter = subprocess.Popen(
                    command, stdin=job, stdout=nowhere, stderr=nowhere
                )
        try:
            if self._exporter and self._exporter.wait(seconds):
                return  # it has failed: `prepare` tries here, and gives the reason
        except subprocess.TimeoutExpired:
            return
        self._backend = self._backend or self._chosen()

    def prepare(self, positions: np.ndarray) -> Any:
        self._backend = self._backend or self._chosen()
        return self._backend.prepare(positions)

    def run(self, batch: Any, picks: np.ndarray) -> np.ndarray:
        return self._backend.run(batch, picks)

    def chances(self, state: State) -> np.ndarray | None:
        """Of the mover's win, draw and loss, if the network predicts draws."""
        if self._chances is None:
            return None
        inputs = self._encoder.inputs(self._encoder.observe([state]))
        return self._chances.run(named_inputs(inputs))[-1][0]

    @functools.cached_property
    def _chances(self) -> Session | None:
        if (graph := self._graph()) and graph.graph.output[-1].name == "wdl":
            return Session(with_constants(graph, self._model.weights))
        return None

    def _chosen(self) -> Any:
        large = sum(weight.size for weight in self._model.weights.values()) > _LARGE
        if not (large and importlib.util.find_spec("jax_plugins")) and (graph := self._graph()):
            session = Session(with_constants(graph, self._model.weights), self._threads)
            return _Onnx(self._encoder, session)
        from azero.inference.backends import local_backend

        return local_backend(self._game, self._model)

    def _graph(self) -> onnx.ModelProto | None:
        if self._exporter:
            self._exporter.wait()
        try:
            if (graph := onnx.load_from_string(self._file.read_bytes())).opset_import:
                return graph
        except (OSError, DecodeError):
            pass
        from azero.networks.translation import NotExportable

        try:
            return _exported(self._model.bind(self._game)[1], self._file)
        except NotExportable:
            return None


class _Onnx:
    def __init__(self, encoder: Any, session: Session) -> None:
        self.prepare, self._session = encoder.inputs, session

    def run(self, batch: Inputs, picks: np.ndarray) -> np.ndarray:
        return np.column_stack(self._session.run(named_inputs(batch))[:2]).take(picks)


def _exported(network: Any, file: Path) -> onnx.ModelProto:
    """A plug-in's architecture is not kept, since its code may change."""
    from azero.networks.export import export_for_any_batch

    graph = export_for_any_batch(network, network.layout.blank(1))
    if network.is_built_in:
        with contextlib.suppress(OSError):  # a read-only home only makes the start slower
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(PARTIAL, dir=file.parent) as scratch:
                (new := Path(scratch) / file.name).write_bytes(graph.SerializeToString())
                new.replace(file)
    return graph


def _export_for_parent() -> None:
    gc.disable()  # it would spend a second searching JAX's modules for garbage
    from azero.networks.network import Network

    model, layout, file = pickle.load(sys.stdin.buffer)
    network = Network(model.network, layout)
    if network.shapes != {name: weight.shape for name, weight in model.weights.items()}:
        sys.exit(1)
    _exported(network, file)


if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"
    _export_for_parent()
