"""Optimisers by name: azero's three, any of optax's, and those of plug-ins.

Each is built at a learning rate of 1, and the learner scales its updates. So its state has the same
form whatever the schedule.
"""

import inspect
from collections.abc import Callable
from typing import Any

import optax

from azero.base.errors import UserError
from azero.base.parts import Part
from azero.learning.settings import LearnerSettings
from azero.networks.network import Weights

_OPTIONS = "learner.optimizer_options"


class Optimizer(Part):
    """An optax optimiser that `learner.optimizer` can name."""

    kind = "optimizer"
    reserved = ("muon", "adamw", "sgd")

    def __init__(self, options: Any) -> None:
        self.options = options

    def build(self) -> optax.GradientTransformation:
        """At a learning rate of 1. It is given the weights as a dict, by their dotted names."""
        raise UserError(f"the optimizer {self.name!r} must define `build`")


def optimizer_of(settings: LearnerSettings) -> optax.GradientTransformation:
    name, options = settings.optimizer, settings.optimizer_options
    if name in Optimizer.reserved:
        if options:
            raise UserError(f"{name} takes no {_OPTIONS}: its settings are those of [learner]")
        rule = _own(settings)
    elif name not in Optimizer.offered() and (make := _in_optax(name)):
        rule = _from_optax(make, settings)
    else:
        cls = Optimizer.named(name)
        rule = cls(cls.parse_options(options, _OPTIONS)).build()
    return optax.chain(optax.clip_by_global_norm(settings.gradient_clip), rule)


def _own(settings: LearnerSettings) -> optax.GradientTransformation:
    if settings.optimizer == "muon":
        return optax.contrib.muon(
            1.0,
            weight_decay=settings.weight_decay,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=_matrices,
        )
    if settings.optimizer == "sgd":
        decay = optax.add_decayed_weights(settings.weight_decay, _kernels)
        return optax.chain(decay, optax.sgd(1.0, settings.momentum))
    return optax.adamw(1.0, weight_decay=settings.weight_decay, mask=_kernels)


def _in_optax(name: str) -> Callable[..., Any] | None:
    """An optimiser is a function that takes a learning rate first."""
    make = getattr(optax, name, None) or getattr(optax.contrib, name, None)
    first = list(inspect.signature(make).parameters)[:1] if inspect.isfunction(make) else []
    return make if first == ["learning_rate"] else None


def _from_optax(make: Callable[..., Any], settings: LearnerSettings) -> Any:
    takes = inspect.signature(make).parameters
    usual = {"weight_decay": settings.weight_decay, "mask": _kernels, "weight_decay_mask": _kernels}
    try:
        return make(
            1.0, **{k: v for k, v in usual.items() if k in takes} | settings.optimizer_options
        )
    except (TypeError, ValueError) as error:
        raise UserError(f"bad {_OPTIONS}: {error}") from None


def _kernels(weights: Weights) -> dict[str, bool]:
    return {name: name.endswith(".kernel") for name in weights}


def _matrices(weights: Weights) -> dict[str, Any]:
    """How Muon folds each kernel into a matrix; None for biases and the heads' last layers."""
    return {
        name: optax.contrib.MuonDimensionNumbers(tuple(range(w.ndim - 1)), w.ndim - 1)
        if name.endswith(".kernel") and ("blocks." in name or ".out." not in name)
        else None
        for name, w in weights.items()
    }
