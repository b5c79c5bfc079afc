"""The statistics of results: intervals, sequential tests, Elo and clusters."""

from collections.abc import Mapping

import numpy as np

Results = Mapping[tuple[str, str], np.ndarray]  # as from `arena.pairs_of`
