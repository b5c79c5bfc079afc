"""ONNX Runtime, which nothing else imports."""

import os

import numpy as np
import onnx

# By default its import makes an identifier for the machine, and starts to report to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Session:
    def __init__(self, model: onnx.ModelProto, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in model.graph.input]

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self._inputs})
