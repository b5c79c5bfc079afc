"""One network for the batches of many workers, as beside a GPU."""

import queue
import threading
from concurrent.futures import Future

import jax
import numpy as np

from azero.inference.predictor import Predict
from azero.rules.graphs import Inputs


class Merger:
    """Serves many threads: the batches that arrive during one evaluation make up the next."""

    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        self._waiting: queue.SimpleQueue[tuple[Inputs, Future]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, inputs: Inputs) -> Future[np.ndarray]:
        future: Future[np.ndarray] = Future()
        self._waiting.put((inputs, future))
        return future

    def _serve(self) -> None:
        while True:
            requests = [self._waiting.get()]
            requests += [self._waiting.get() for _ in range(self._waiting.qsize())]
            batches, futures = zip(*requests, strict=True)
            try:
                outputs = self._predict(jax.tree.map(lambda *x: np.concatenate(x), *batches))
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
                continue
            ends = np.cumsum([len(batch) for batch in batches])
            for future, part in zip(futures, np.split(outputs, ends[:-1]), strict=True):
                future.set_result(part)
