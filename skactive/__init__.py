"""Active learning for images with rare classes, the scikit-learn way."""

import lazy_loader

from skactive._version import __version__ as __version__

# The names are in __init__.pyi. Each loads on first use, so `--help` never waits for torch.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

_SUBMODULES = {
    *("datasets", "experiments", "functional", "inspection", "labelling", "models", "strategies")
}
__all__ = sorted(set(_names) - _SUBMODULES)  # Some submodules need an extra.
