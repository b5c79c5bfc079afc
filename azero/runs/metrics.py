"""A run's metrics, as JSON Lines and for TensorBoard."""

import time
from collections.abc import Mapping
from typing import Any

from tensorboardX import SummaryWriter

from azero.files import append_json
from azero.runs.folder import RunFolder

METRICS_FORMAT = 1


class MetricsLog:
    def __init__(self, run: RunFolder) -> None:
        self._path = run.metrics
        self._board = SummaryWriter(str(run.tensorboard.resolve()), flush_secs=10)

    def write(self, kind: str, steps: int, values: Mapping[str, Any]) -> None:
        head = {"format": METRICS_FORMAT, "kind": kind, "time": round(time.time(), 3)}
        append_json(self._path, {**head, **values, "steps": steps})
        for name, value in values.items():
            if isinstance(value, int | float):
                self._board.add_scalar(f"{kind}/{name}", value, steps)

    def close(self) -> None:
        self._board.close()
