"""The papers' networks, and a skorch classifier set up for a small, growing labelled set."""

from skactive.models._classifier import CNNClassifier
from skactive.models._modules import KCNN, SCNN, ResNet18, SmallCNN, WideResNet

__all__ = ["KCNN", "SCNN", "CNNClassifier", "ResNet18", "SmallCNN", "WideResNet"]
