"""A trained network inside a larger one, which starts with the same outputs."""

import dataclasses

import jax
import numpy as np

from azero.base.errors import UserError
from azero.networks.model import Model
from azero.networks.settings import NetworkSettings
from azero.rules.game import Game

_POSITIONS = 8  # on which two networks are compared


class CannotGrow(UserError):
    """The new network cannot be given the outputs of the old one."""


def grown(model: Model, game: Game, network: NetworkSettings, rng: np.random.Generator) -> Model:
    """Within a network that is wider, has more layers or sees more, and is less in no way."""
    encoder, old = model.bind(game)
    version = encoder.version if network.encoder == encoder.name else None
    new = Model.untrained(game, network, model.play, rng, version)
    channels = model.network.channels, network.channels
    kept = {
        name: weight
        for name in model.weights.keys() & new.weights.keys()
        if (weight := _embedded(model.weights[name], new.weights[name], channels)) is not None
    }
    new = dataclasses.replace(new, weights=new.weights | kept)
    sees_all = issubclass(game.encoder_class(network.encoder, version), type(encoder))
    if sees_all and len(kept) == len(model.weights):
        deeper = len(kept) < len(new.weights)  # azero's own blocks start as the identity
        same_shapes = all(kept[name].shape == model.weights[name].shape for name in kept)
        same_outputs = deeper if same_shapes else _agree(game, model, new)
        if same_outputs:
            return new
    asked = new.network.model_dump()
    fixed = [f"network.{key} = {was!r}" for key, was in old.settings if asked.get(key, was) != was]
    raise CannotGrow(
        f"--init fixes {', '.join(fixed)}, and a network may only grow in ways that keep its "
        "outputs: drop that setting, or use --fork to train a new network on a run's games"
    )


def _embedded(old: np.ndarray, new: np.ndarray, channels: tuple[int, int]) -> np.ndarray | None:
    """A weight of the narrower network, within its newly drawn counterpart; None if it cannot be.

    The last axis is a layer's outputs. New outputs keep their random weights, so that they can
    learn, and the old ones take nothing from the new inputs.
    """
    if old.ndim != new.ndim or any(np.greater(old.shape, new.shape)):
        return None
    if old.shape == new.shape:
        return old
    if channels[0] == channels[1]:  # an encoder's further features come last
        return np.pad(old, [(0, more) for more in np.subtract(new.shape, old.shape)])
    if channels[0] > channels[1]:
        return None
    places = [_places(*sizes, channels) for sizes in zip(old.shape, new.shape, strict=True)]
    weight = new.copy()
    weight[..., places[-1]] = 0
    weight[np.ix_(*places)] = old
    return weight


def _places(old: int, new: int, channels: tuple[int, int]) -> np.ndarray:
    """Where an axis's old entries go. They are spread evenly, so that this holds as well where an
    axis joins several runs of channels, as after pooling. A tail that does not grow stays last."""
    before, after = channels
    growing = min(old, round((new - old) * before / (after - before)))
    spread = np.arange(growing) * (growing + new - old) // max(growing, 1)
    return np.concatenate([spread, np.arange(growing, old) + new - old])


def _agree(game: Game, *models: Model) -> bool:
    """Whether two models give the same outputs on a few random positions."""
    rng, outputs = np.random.default_rng(0), []
    states = [game.random_opening(moves, rng) for moves in range(_POSITIONS)]
    for model in models:
        encoder, network = model.bind(game)
        inputs = encoder.inputs(encoder.observe(states))
        outputs.append(jax.jit(network.predict)(model.weights, inputs))
    return bool(np.allclose(outputs[0], outputs[1], rtol=0.01, atol=0.01))  # a GPU rounds coarsely
