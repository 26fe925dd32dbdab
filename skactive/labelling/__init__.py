"""From a folder of images to a model: what the commands run."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, as reading label files needs no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
