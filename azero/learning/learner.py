"""Gradient steps on batches, and the weights that result."""

from collections import deque
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from azero.base.errors import Diverged, UserError, unknown
from azero.learning.batches import Batch
from azero.learning.objective import HEADS, Metrics, Objective, readable
from azero.learning.optimizers import optimizer_of
from azero.learning.settings import LearnerSettings
from azero.networks.network import Network, Weights
from azero.networks.runtime import cache_compilations, on_accelerator
from azero.networks.settings import Precision

_BLOWN_UP = 50  # as a cross-entropy, it gives the truth odds of one in 10^21
_CROSS_ENTROPIES = "policy_loss", "value_loss", "next_policy_loss", "margin_loss", "ownership_loss"
_STEPS_AHEAD = 2  # launched, and not yet waited for


class TrainingState(NamedTuple):
    weights: Weights
    average: Weights
    optimizer: Any


class Learner:
    """Steps run behind the caller's back. Whatever reads the weights waits for them first."""

    def __init__(
        self, network: Network, weights: Weights, settings: LearnerSettings, seed: int = 0
    ) -> None:
        cache_compilations()
        self.steps = 0
        for prefix in settings.frozen:
            if not any(name.startswith(prefix) for name in weights):
                raise unknown("learner.frozen", prefix, {n.split(".")[0] + "." for n in weights})
        self._network, self._settings, self._seed = network, settings, seed % 2**31
        self._precision = learner_precision(settings, network)
        self._objective, self._optimizer = Objective(settings), optimizer_of(settings)
        weights = weights | self._objective.initial_heads(network, np.random.default_rng(seed))
        self._mesh = Mesh(np.array(_devices(settings)), "batch")
        self._split = NamedSharding(self._mesh, PartitionSpec("batch"))
        self._whole = NamedSharding(self._mesh, PartitionSpec())
        self._state = jax.jit(self._initial, out_shardings=self._whole)(weights)
        self._update = jax.jit(self._updated, out_shardings=self._whole, donate_argnums=0)
        self._measure = jax.jit(self._measured)
        self._running: deque[tuple[int, Metrics]] = deque()  # steps, and their metrics
        self._metrics: list[dict[str, float]] = []

    def step(self, batch: Batch) -> None:
        """Launches an update."""
        batch, key = jax.device_put(batch, self._split), np.array([self._seed, self.steps], "i4")
        self._state, metrics = self._update(self._state, batch, np.float32(self.steps), key)
        self.steps += 1
        self._launched(metrics)

    def measure(self, batch: Batch) -> None:
        """Launches a reading of the losses on games that it has not been trained on."""
        self._launched(self._measure(self._state.weights, jax.device_put(batch, self._split)))

    def wait(self, but: int = 0) -> None:
        """For all steps but the last so many. It raises if one has diverged."""
        while len(self._running) > but:
            step, outputs = self._running[0]
            metrics = readable(outputs)
            _check(metrics, step)
            self._running.popleft()
            self._metrics.append(metrics)

    def take_metrics(self) -> list[dict[str, float]]:
        """Of the steps that have been waited for since the last call."""
        metrics, self._metrics = self._metrics, []
        return metrics

    def weights(self) -> Weights:
        """The averaged weights: those that play."""
        self.wait()
        return _copy({k: w for k, w in self._state.average.items() if k in self._network.shapes})

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole training state, by path."""
        self.wait()
        return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(_copy(self._state))}

    def restore(self, arrays: dict[str, np.ndarray], steps: int) -> None:
        """The head of a loss that has been added or resized since then starts anew."""

        def stored(path: tuple[Any, ...], new: Any) -> Any:
            name = _name(path)
            if f".{HEADS}" not in name:
                return arrays[name]
            return arrays[name] if name in arrays and arrays[name].shape == new.shape else new

        state = jax.tree.map_with_path(stored, self._state)
        self._state, self.steps = jax.device_put(state, self._whole), steps

    def _launched(self, metrics: Metrics) -> None:
        for value in metrics.values():
            value.copy_to_host_async()
        self._running.append((self.steps, metrics))
        self.wait(_STEPS_AHEAD)

    def _initial(self, weights: Weights) -> TrainingState:
        return TrainingState(weights, weights, self._optimizer.init(self._parted(weights)[0]))

    def _parted(self, weights: Weights) -> tuple[Weights, Weights]:
        """The parameters, and the statistics that the network keeps by itself."""
        statistics = {name: weights[name] for name in sorted(self._network.statistics)}
        return {k: w for k, w in weights.items() if k not in statistics}, statistics

    def _frozen(self, weights: Weights) -> Weights:
        return {name: w for name, w in weights.items() if name.startswith(self._settings.frozen)}

    def _loss(
        self, parameters: Weights, statistics: Weights, key: jax.Array, batch: Batch
    ) -> tuple[jax.Array, tuple[Metrics, Weights]]:
        """On one device's share of the batch. `key` is the seed and the step."""
        network = self._network.on(batch.shapes.layout)
        weights = parameters | jax.lax.stop_gradient(self._frozen(parameters)) | statistics
        own = jax.random.fold_in(jax.random.key(key[0]), key[1])
        own = jax.random.fold_in(own, jax.lax.axis_index("batch"))
        prepared = network.prepare(weights, self._precision)
        outputs, statistics = network.train(prepared, _inputs(batch), own)
        total, metrics = self._objective(outputs, batch, weights)
        return jax.lax.pmean((total, (metrics, statistics)), "batch")

    def _measured(self, weights: Weights, batch: Batch) -> Metrics:
        network = self._network.on(batch.shapes.layout)
        outputs = network(network.prepare(weights, self._precision), _inputs(batch))
        metrics = self._objective(outputs, batch, weights)[1]
        return {f"fresh_{name}": metrics[name] for name in ("policy_loss", "value_loss")}

    def _updated(
        self, state: TrainingState, batch: Batch, step: jax.Array, key: jax.Array
    ) -> tuple[TrainingState, Metrics]:
        whole, split = self._whole.spec, self._split.spec
        specs = whole, whole, whole, split
        loss = jax.shard_map(self._loss, mesh=self._mesh, in_specs=specs, out_specs=whole)
        parameters, statistics = self._parted(state.weights)
        gradients, (metrics, new) = jax.grad(loss, has_aux=True)(parameters, statistics, key, batch)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, parameters)
        rate = learning_rate(self._settings, step)
        weights = jax.tree.map(lambda weight, update: weight + rate * update, parameters, updates)
        weights |= {name: new[name].astype(old.dtype) for name, old in statistics.items()}
        weights |= self._frozen(state.weights)
        # Early on, the average is over the last tenth of the run.
        share = 1 / jnp.minimum(self._settings.average_steps, 1 + step / 10)
        average = jax.tree.map(
            lambda old, new: old + share * (new - old) if old.dtype.kind == "f" else new,
            state.average,
            weights,
        )
        metrics |= {"gradient_norm": optax.tree.norm(gradients), "learning_rate": rate}
        return TrainingState(weights, average, optimizer), metrics


def learner_precision(settings: LearnerSettings, network: Network) -> Precision:
    if settings.precision != "auto":
        return settings.precision
    return "bfloat16" if on_accelerator() or network.suits_bfloat16_code else "float32"


def _inputs(batch: Batch) -> Any:
    return batch.shapes.unpack(batch.inputs) if batch.shapes.unpack else batch.inputs


def learning_rate(settings: LearnerSettings, step: jax.Array) -> jax.Array:
    warmup = jnp.minimum(1.0, (step + 1) / (settings.warmup_steps + 1))
    decay = jax.lax.rsqrt(1 + step / settings.decay_steps) if settings.decay_steps else 1.0
    if settings.final_step:
        decay *= jnp.clip(0.1 + 2.7 * (1 - step / settings.final_step), 0.1, 1.0)
    return settings.learning_rate * warmup * decay


def _check(metrics: dict[str, float], step: int) -> None:
    fix = "resume with a lower learner.learning_rate"
    if not np.isfinite(sum(metrics.values())):
        raise Diverged(f"the loss or its gradient is NaN or infinite at step {step}: {fix}")
    for name in _CROSS_ENTROPIES:
        if (value := metrics.get(name, 0)) > _BLOWN_UP:
            raise Diverged(
                f"training has blown up, to a {name} of {value:,.0f} at step {step}: {fix}"
            )


def _copy(arrays: Any) -> Any:
    """On a CPU, `device_get` gives views of buffers that the next step overwrites."""
    return jax.tree.map(np.array, jax.device_get(arrays))


def _devices(settings: LearnerSettings) -> list[Any]:
    devices, asked, size = jax.local_devices(), settings.devices, settings.batch_size
    if asked > len(devices):
        raise UserError(f"learner.devices = {asked}, but JAX finds {len(devices)} on this machine")
    if asked and size % asked:
        raise UserError(f"learner.batch_size = {size} must be a multiple of learner.devices")
    return devices[: asked or max(n for n in range(1, len(devices) + 1) if size % n == 0)]


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
