"""The whole training loss of a batch, and the figures that are read off beside it."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azero.base.errors import UserError
from azero.learning.added_losses import Loss, Sample, losses_of
from azero.learning.losses import (
    entropy,
    legal_logits,
    ownership_loss,
    policy_loss,
    score_loss,
    value_loss,
)
from azero.learning.settings import LearnerSettings
from azero.networks.layers import Outputs, dense_layer
from azero.networks.network import Network, Weights

HEADS = "losses."  # starts the names of the added losses' weights, which no model file holds
_HEAD_WIDTH = 64
_DECIDED = 0.5  # a value target beyond this says who is winning

Metrics = dict[str, jax.Array]


class Objective:
    def __init__(self, settings: LearnerSettings) -> None:
        self._settings, self._added = settings, losses_of(settings.losses)
        self._shares = {f"{loss.name}_loss": loss.options.weight for loss in self._added}
        for name in ("policy", "value", "next_policy", "margin", "ownership"):
            self._shares[f"{name}_loss"] = getattr(settings, f"{name}_weight")

    def initial_heads(self, network: Network, rng: np.random.Generator) -> Weights:
        """For each added loss with targets, unless the network predicts those itself."""
        wanting, weights = [loss for loss in self._added if loss.size], Weights()
        if not wanting:
            return weights
        outputs = network.output_shapes()
        for loss in (loss for loss in wanting if loss.name not in (outputs.predictions or {})):
            if outputs.features is None:
                raise UserError(
                    f"the loss {loss.name!r} needs a head: give the network's Outputs its "
                    f"`features`, or else `predictions[{loss.name!r}]`"
                )
            inputs = outputs.features.shape[-1]
            head = {
                "hidden.kernel": rng.normal(0, np.sqrt(2 / inputs), (inputs, _HEAD_WIDTH)),
                "hidden.bias": np.zeros(_HEAD_WIDTH),
                "out.kernel": np.zeros((_HEAD_WIDTH, loss.size)),
                "out.bias": np.zeros(loss.size),
            }
            weights |= {f"{HEADS}{loss.name}.{k}": w.astype(np.float32) for k, w in head.items()}
        return weights

    def __call__(self, outputs: Outputs, batch: Any, weights: Weights) -> tuple[Any, Metrics]:
        """The total, and each of its terms with the diagnostics."""
        unit = batch.shapes.layout.unit
        of_value, target = (score_loss, batch.value / unit) if unit else (value_loss, batch.value)
        losses = {
            "policy_loss": jax.vmap(policy_loss)(outputs.logits, *batch.policy),
            "value_loss": jax.vmap(of_value)(outputs.value_logit, target),
        }
        if self._settings.next_policy_weight and outputs.next_logits is not None:
            next_policy = outputs.next_logits, *batch.next_policy
            losses["next_policy_loss"] = jax.vmap(policy_loss)(*next_policy)
        if batch.scores and outputs.margin_logit is not None:
            losses["margin_loss"] = jax.vmap(value_loss)(outputs.margin_logit, batch.scores.margin)
        if batch.scores and outputs.ownership_logits is not None:
            owners = batch.scores.places, batch.scores.ownership
            losses["ownership_loss"] = jax.vmap(ownership_loss)(outputs.ownership_logits, *owners)
        logits = jax.vmap(legal_logits)(outputs.logits, batch.policy.slots, batch.policy.legal)
        losses |= _added_losses(self._added, outputs, logits, batch, weights)
        means = {name: loss.mean() for name, loss in losses.items()}
        total = sum(self._shares[name] * mean for name, mean in means.items())

        value_logit, value = _movers(outputs.value_logit), _movers(batch.value)
        decided = jnp.abs(value) > (np.inf if unit else _DECIDED)  # a score names no winner
        return total, means | {
            "policy_entropy": entropy(jax.nn.softmax(logits)).mean(),
            "policy_kl": means["policy_loss"] - entropy(batch.policy.target).mean(),
            "decided": decided.mean(),
            "called_right": (decided & (value_logit * value > 0)).mean(),
        }


def readable(metrics: Metrics) -> dict[str, float]:
    """An objective's figures as they are logged."""
    figures = {name: float(value) for name, value in metrics.items()}
    decided, right = figures.pop("decided", 0), figures.pop("called_right", 0)
    return figures | ({"value_accuracy": right / decided} if decided else {})


def _movers(values: jax.Array) -> jax.Array:
    """[B], from values that may have an axis for the players."""
    return values.reshape(len(values), -1)[:, 0]


def _added_losses(
    added: Sequence[Loss], outputs: Outputs, logits: jax.Array, batch: Any, weights: Weights
) -> Metrics:
    """[B] for each."""
    losses, start = {}, 0
    own = _movers(batch.value)
    value = _movers(outputs.value_logit), jnp.nan_to_num(own), ~jnp.isnan(own)
    for loss in added:
        target, start = batch.targets[:, start : start + loss.size], start + loss.size
        prediction = _prediction(loss, outputs, weights) if loss.size else target
        policy = logits, batch.policy.legal, batch.policy.target
        each = jax.vmap(loss.__call__)(Sample(*policy, *value, prediction, jnp.nan_to_num(target)))
        if jnp.size(each) != len(target):
            raise UserError(f"the loss {loss.name!r} must give one number for a position")
        losses[f"{loss.name}_loss"] = jnp.where(jnp.isnan(target).any(1), 0.0, each.ravel())
    return losses


def _prediction(loss: Loss, outputs: Outputs, weights: Weights) -> jax.Array:
    if outputs.predictions and loss.name in outputs.predictions:
        return outputs.predictions[loss.name].reshape(len(outputs.logits), loss.size)

    def layer(x: Any, name: str) -> jax.Array:
        prefix = f"{HEADS}{loss.name}.{name}"
        return dense_layer(x, weights[f"{prefix}.kernel"], weights[f"{prefix}.bias"])

    return layer(jax.nn.relu(layer(outputs.features, "hidden")), "out")
