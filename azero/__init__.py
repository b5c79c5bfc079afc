"""AlphaZero self-play on Ray, JAX and OpenSpiel.

The public interface is `__all__`, which `__init__.pyi` lists. Its names load on first use, so that
importing azero costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
