"""Kohonen's self-organising map. Axes: N samples, D features, U neurons."""

from dataclasses import dataclass

import numpy as np

_EPOCHS = 100
_TRIES = 5


@dataclass(frozen=True)
class SelfOrganisingMap:
    grid: np.ndarray  # [U, 2] each neuron's row and column
    weights: np.ndarray  # [U, D]

    @classmethod
    def fit(
        cls, samples: np.ndarray, shape: tuple[int, int], rng: np.random.Generator, reach: int = 1
    ) -> "SelfOrganisingMap":
        """A map can settle badly, so this keeps the one of several that fits the samples best."""
        maps = [cls._trained(samples, shape, rng, reach) for _ in range(_TRIES)]
        return min(maps, key=lambda som: som._distances(samples).min(1).mean())

    @classmethod
    def _trained(
        cls, samples: np.ndarray, shape: tuple[int, int], rng: np.random.Generator, reach: int
    ) -> "SelfOrganisingMap":
        """Each sample pulls its nearest neuron, and that neuron's neighbours, towards itself.

        The neighbourhood starts as the whole map, so that the map orders itself, and shrinks to
        `reach` links. At 1, as in Tian, Min and Wu (2018), adjacent neurons always move with the
        winner. A map of few neurons needs 0, or they would all end up alike.
        """
        grid = np.argwhere(np.ones(shape))
        spread = samples.std(0) * rng.normal(0, 0.01, (len(grid), samples.shape[1]))
        som = cls(grid, samples.mean(0) + spread)
        links = np.abs(grid[:, None] - grid).sum(-1)
        radii = np.maximum(reach, np.linspace(links.max(), -links.max(), _EPOCHS))
        for rate, radius in zip(np.geomspace(0.5, 0.02, _EPOCHS), radii, strict=True):
            pull = rate * (links <= radius)
            for sample in rng.permutation(samples):
                winner = som.winners(sample[None])[0]
                som.weights[:] += pull[winner, :, None] * (sample - som.weights)
        return som

    def winners(self, samples: np.ndarray) -> np.ndarray:
        """[N] the nearest neuron to each sample."""
        return self._distances(samples).argmin(1)

    def _distances(self, samples: np.ndarray) -> np.ndarray:
        """[N, U]."""
        return np.linalg.norm(samples[:, None] - self.weights, axis=-1)
