"""From a folder of images to a model: what the commands run."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, as reading label files needs no torch.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

_FOR_THE_CLI = {"load_to_predict", "read_features"}
__all__ = sorted(set(_names) - _FOR_THE_CLI)
