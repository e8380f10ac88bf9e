"""Stratified kernel learning: a cheap classifier first, costly kernels only where it is unsure."""

import lazy_loader

__version__ = "0.3.0"

# The names are listed in __init__.pyi. They load on first use, so that `stratlib --help` does
# not wait for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
