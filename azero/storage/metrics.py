"""A run's metrics, as JSON Lines and for TensorBoard."""

import json
import time
from collections.abc import Mapping
from typing import Any

from azero.base.files import append_json
from azero.storage.folder import RunFolder

METRICS_FORMAT = 1


def metrics_row(kind: str, steps: int, values: Mapping[str, Any]) -> dict[str, Any]:
    head = {"format": METRICS_FORMAT, "kind": kind, "time": round(time.time(), 3)}
    return {**head, **values, "steps": steps}


class MetricsLog:
    def __init__(self, run: RunFolder) -> None:
        from tensorboardX.event_file_writer import EventsWriter  # slow: let the workers start first

        self._path = run.metrics
        run.tensorboard.mkdir(exist_ok=True)
        # SummaryWriter's thread would die on a full disk, and leave its caller waiting for ever.
        self._events = EventsWriter(str(run.tensorboard.resolve() / "events"))

    def write(self, kind: str, steps: int, values: Mapping[str, Any]) -> None:
        from tensorboardX.proto.summary_pb2 import Summary

        append_json(self._path, metrics_row(kind, steps, values))
        scalars = [
            Summary.Value(tag=f"{kind}/{name}", simple_value=value)
            for name, value in values.items()
            if isinstance(value, int | float)
        ]
        self._show(steps, Summary(value=scalars))

    def write_settings(self, steps: int, settings: Mapping[str, Any]) -> None:
        """For TensorBoard's tabs of text and of hyperparameters."""
        from tensorboardX import summary

        plain = {k: v if isinstance(v, int | float | str) else str(v) for k, v in settings.items()}
        lines = (f"    {key} = {json.dumps(value)}" for key, value in settings.items())
        columns = dict.fromkeys(("train/policy_loss", "train/value_loss", "evaluation/elo"))
        text = summary.text("settings", "\n".join(lines))
        self._show(steps, text, *summary.hparams(plain, columns)[:2])

    def close(self) -> None:
        self._events.close()

    def _show(self, steps: int, *summaries: Any) -> None:
        from tensorboardX.proto.event_pb2 import Event

        for summary in summaries:
            self._events.write_event(Event(wall_time=time.time(), step=steps, summary=summary))
        self._events.flush()
