"""Kohonen's self-organising map. Axes: N samples, D features, U neurons."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SelfOrganisingMap:
    grid: np.ndarray  # [U, 2] each neuron's row and column
    weights: np.ndarray  # [U, D]

    @classmethod
    def fit(
        cls,
        samples: np.ndarray,
        shape: tuple[int, int],
        rng: np.random.Generator,
        epochs: int = 100,
    ) -> "SelfOrganisingMap":
        """Each sample pulls its nearest neuron, and that neuron's neighbours, towards itself.

        The rate and the neighbourhood shrink geometrically: the map first orders itself, and then
        its neurons settle one by one.
        """
        grid = np.argwhere(np.ones(shape))
        spread = samples.std(0) * rng.normal(0, 0.01, (len(grid), samples.shape[1]))
        som = cls(grid, samples.mean(0) + spread)
        distances = np.sum((grid[:, None] - grid) ** 2, -1)
        rates, radii = np.geomspace(0.5, 0.02, epochs), np.geomspace(max(shape) / 2, 0.4, epochs)
        for rate, radius in zip(rates, radii, strict=True):
            pull = rate * np.exp(-distances / (2 * radius**2))
            for sample in rng.permutation(samples):
                winner = som.winners(sample[None])[0]
                som.weights[:] += pull[winner, :, None] * (sample - som.weights)
        return som

    def winners(self, samples: np.ndarray) -> np.ndarray:
        """[N] the nearest neuron to each sample."""
        return np.sum((samples[:, None] - self.weights) ** 2, -1).argmin(1)
