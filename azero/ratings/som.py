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

        The neighbourhood starts as the whole map, so that the map orders itself, and shrinks to
        the adjacent neurons, which always move with the winner (Tian, Min and Wu, 2018).
        """
        grid = np.argwhere(np.ones(shape))
        spread = samples.std(0) * rng.normal(0, 0.01, (len(grid), samples.shape[1]))
        som = cls(grid, samples.mean(0) + spread)
        links = np.abs(grid[:, None] - grid).sum(-1)
        radii = np.maximum(1, np.linspace(links.max(), -links.max(), epochs))
        for rate, radius in zip(np.geomspace(0.5, 0.02, epochs), radii, strict=True):
            pull = rate * np.where(
                links == 0, 1, (links <= radius) / 2
            )  # neighbours go half as far
            for sample in rng.permutation(samples):
                winner = som.winners(sample[None])[0]
                som.weights[:] += pull[winner, :, None] * (sample - som.weights)
        return som

    def winners(self, samples: np.ndarray) -> np.ndarray:
        """[N] the nearest neuron to each sample."""
        return np.sum((samples[:, None] - self.weights) ** 2, -1).argmin(1)
