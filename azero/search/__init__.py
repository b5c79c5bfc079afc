"""Batched tree search: PUCT and Gumbel in one loop, over a Numba tree."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
