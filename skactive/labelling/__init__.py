"""From a folder of images to labels: what ``skactive query`` and ``skactive predict`` run."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, as reading label files needs no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
