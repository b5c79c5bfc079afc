"""Gradient steps on batches, and the weights that result."""

from collections import deque
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from pydantic import Field

from azero.base.errors import Diverged, UserError, unknown
from azero.base.settings import Settings
from azero.learning.batches import Batch
from azero.learning.losses import ownership_loss, policy_loss, value_loss
from azero.networks.network import Network, Weights
from azero.networks.runtime import cache_compilations, on_accelerator
from azero.networks.settings import Precision, PrecisionSetting

_BLOWN_UP = 50  # as a cross-entropy, it gives the truth odds of one in 10^21
_STEPS_AHEAD = 2  # launched, and not yet waited for


class LearnerSettings(Settings):
    samples_per_position: float = Field(4.0, gt=0, le=10_000)
    """Training samples for each new position. Whichever side is ahead waits for the other."""
    batch_size: int = Field(128, ge=1, le=65_536)
    """Samples in a step."""
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    """Muon orthogonalises the updates of hidden layers, and leaves the rest to AdamW."""
    learning_rate: float = Field(3e-3, gt=0, le=10)
    """The peak rate, on AdamW's scale for Muon too."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """SGD's."""
    frozen: tuple[str, ...] = ()
    """Weights whose names start with one of these stay as they are."""
    warmup_steps: int = Field(50, ge=0)
    """The rate rises linearly over these steps."""
    decay_steps: int = Field(2000, ge=0)
    """The rate falls as 1 / sqrt(1 + step / decay_steps), with no end in view. 0 is off."""
    final_step: int = Field(0, ge=0)
    """Over the last third of the steps up to this one, the rate also falls to a tenth. 0 is off."""
    weight_decay: float = Field(0.02, ge=0, le=1)
    """Decoupled as in AdamW, except for SGD. Biases are exempt, and for Muon the last layers."""
    gradient_clip: float = Field(5.0, gt=0)
    """The largest global norm of a gradient."""
    value_weight: float = Field(1.0, ge=0)
    """The weight of the value loss, against 1 for the policy loss."""
    next_policy_weight: float = Field(0.0, ge=0)
    """The weight of predicting the next policy, as in KataGo. Each move needs a fixed slot."""
    ownership_weight: float = Field(1.0, ge=0)
    """The weight of predicting who will own each place, if the encoder has places."""
    margin_weight: float = Field(1.0, ge=0)
    """The weight of predicting the final margin, likewise."""
    average_steps: int = Field(200, ge=1)
    """The published weights are a moving average over about this many steps. 1 is off."""
    publish_steps: int = Field(50, ge=1)
    """Steps between one version of the weights and the next."""
    threads: int = Field(0, ge=0, le=1024)
    """XLA's CPU threads for the learner. 0 is all cores, or half if local workers share them."""
    devices: int = Field(0, ge=0)
    """The GPUs over which a batch is split. 0 is all that divide it, or one beside self-play's."""
    precision: PrecisionSetting = "auto"
    """Of both passes; `auto` is bfloat16 on a GPU. The weights and the optimiser stay float32."""


class TrainingState(NamedTuple):
    weights: Weights
    average: Weights
    optimizer: Any


class Learner:
    """Steps run behind the caller's back. Whatever reads the weights waits for them first."""

    def __init__(self, network: Network, weights: Weights, settings: LearnerSettings) -> None:
        cache_compilations()
        self.steps = 0
        for prefix in settings.frozen:
            if not any(name.startswith(prefix) for name in weights):
                raise unknown("learner.frozen", prefix, {n.split(".")[0] + "." for n in weights})
        self._network, self._settings = network, settings
        usual: Precision = "bfloat16" if on_accelerator() else "float32"
        self._precision = usual if settings.precision == "auto" else settings.precision
        self._optimizer = _optimizer(settings)
        self._mesh = Mesh(np.array(_devices(settings)), "batch")
        self._split = NamedSharding(self._mesh, PartitionSpec("batch"))
        self._whole = NamedSharding(self._mesh, PartitionSpec())
        self._state = jax.jit(self._initial, out_shardings=self._whole)(weights)
        self._update = jax.jit(self._updated, out_shardings=self._whole, donate_argnums=0)
        self._running: deque[tuple[int, dict[str, jax.Array]]] = deque()  # steps, and their metrics
        self._metrics: list[dict[str, float]] = []

    def step(self, batch: Batch) -> None:
        """Launches an update."""
        batch = jax.device_put(batch, self._split)
        self._state, metrics = self._update(self._state, batch, np.float32(self.steps))
        self.steps += 1
        for value in metrics.values():
            value.copy_to_host_async()
        self._running.append((self.steps, metrics))
        self.wait(_STEPS_AHEAD)

    def wait(self, but: int = 0) -> None:
        """For all steps but the last so many. It raises if one has diverged."""
        while len(self._running) > but:
            step, outputs = self._running[0]
            metrics = {name: float(value) for name, value in outputs.items()}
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
        return _copy(self._state.average)

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole training state, by path."""
        self.wait()
        return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(_copy(self._state))}

    def restore(self, arrays: dict[str, np.ndarray], steps: int) -> None:
        state = jax.tree.map_with_path(lambda path, _: arrays[_name(path)], self._state)
        self._state, self.steps = jax.device_put(state, self._whole), steps

    def _initial(self, weights: Weights) -> TrainingState:
        return TrainingState(weights, weights, self._optimizer.init(weights))

    def _frozen(self, weights: Weights) -> Weights:
        return {name: w for name, w in weights.items() if name.startswith(self._settings.frozen)}

    def _loss(self, weights: Weights, batch: Any) -> tuple[jax.Array, dict[str, jax.Array]]:
        settings, network = self._settings, self._network.on(batch.shapes.layout)
        weights = weights | jax.lax.stop_gradient(self._frozen(weights))
        inputs = batch.shapes.unpack(batch.inputs) if batch.shapes.unpack else batch.inputs
        outputs = network(network.prepare(weights, self._precision), inputs)
        losses = {
            "policy_loss": jax.vmap(policy_loss)(outputs.logits, *batch.policy).mean(),
            "value_loss": jax.vmap(value_loss)(outputs.value_logit, batch.value).mean(),
        }
        if settings.next_policy_weight:
            loss = jax.vmap(policy_loss)(outputs.next_logits, *batch.next_policy)
            losses["next_policy_loss"] = loss.mean()
        if outputs.margin_logit is not None and outputs.ownership_logits is not None:
            margin, *owners = batch.scores
            losses["margin_loss"] = jax.vmap(value_loss)(outputs.margin_logit, margin).mean()
            loss = jax.vmap(ownership_loss)(outputs.ownership_logits, *owners)
            losses["ownership_loss"] = loss.mean()
        shares = {"policy_weight": 1.0, **settings.model_dump()}
        total = sum(shares[name.replace("loss", "weight")] * losses[name] for name in losses)
        return jax.lax.pmean((total, losses), "batch")

    def _updated(
        self, state: TrainingState, batch: Batch, step: jax.Array
    ) -> tuple[TrainingState, dict[str, jax.Array]]:
        whole, split = self._whole.spec, self._split.spec
        loss = jax.shard_map(self._loss, mesh=self._mesh, in_specs=(whole, split), out_specs=whole)
        gradients, metrics = jax.grad(loss, has_aux=True)(state.weights, batch)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, state.weights)
        rate = learning_rate(self._settings, step)
        weights = jax.tree.map(
            lambda weight, update: weight + rate * update, state.weights, updates
        )
        weights |= self._frozen(state.weights)
        # Early on, the average is over the last tenth of the run.
        share = 1 / jnp.minimum(self._settings.average_steps, 1 + step / 10)
        average = jax.tree.map(lambda old, new: old + share * (new - old), state.average, weights)
        metrics |= {"gradient_norm": optax.tree.norm(gradients), "learning_rate": rate}
        return TrainingState(weights, average, optimizer), metrics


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
    for name, value in metrics.items():
        if name.endswith("_loss") and value > _BLOWN_UP:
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


def _optimizer(settings: LearnerSettings) -> optax.GradientTransformation:
    """At a learning rate of 1, so that its state has the same form whatever the schedule."""

    def kernels(weights: Weights) -> dict[str, bool]:
        return {name: name.endswith(".kernel") for name in weights}

    def matrices(weights: Weights) -> dict[str, Any]:
        """How Muon folds each kernel into a matrix; None for biases and the heads' last layers."""
        return {
            name: optax.contrib.MuonDimensionNumbers(tuple(range(w.ndim - 1)), w.ndim - 1)
            if name.endswith(".kernel") and ("blocks." in name or ".out." not in name)
            else None
            for name, w in weights.items()
        }

    if settings.optimizer == "muon":
        rule = optax.contrib.muon(
            1.0,
            weight_decay=settings.weight_decay,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=matrices,
        )
    elif settings.optimizer == "sgd":
        decay = optax.add_decayed_weights(settings.weight_decay, kernels)
        rule = optax.chain(decay, optax.sgd(1.0, settings.momentum))
    else:
        rule = optax.adamw(1.0, weight_decay=settings.weight_decay, mask=kernels)
    return optax.chain(optax.clip_by_global_norm(settings.gradient_clip), rule)


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
