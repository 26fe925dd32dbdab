"""The papers' networks, and a skorch classifier set up for a small, growing labelled set."""

from skactive.models._classifier import CNNClassifier
from skactive.models._fine_tuning import FineTunedCNN
from skactive.models._modules import KCNN, SCNN, ResNet18, SmallCNN, WideResNet
from skactive.models._pool_features import BLOCK_WIDTH, PoolFeatures, smoothed, whitened
from skactive.models._ridge import BlockRidge

__all__ = [
    "KCNN",
    "SCNN",
    "BlockRidge",
    "CNNClassifier",
    "FineTunedCNN",
    "PoolFeatures",
    "ResNet18",
    "SmallCNN",
    "WideResNet",
]
