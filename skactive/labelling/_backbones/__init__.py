"""Pretrained features of images, and their cache."""

from skactive.labelling._backbones._backbone import Backbone
from skactive.labelling._backbones._folder_features import open_features, readable_blocks
from skactive.labelling._backbones._frozen_net import Layers
from skactive.labelling._backbones._runner import Runner
from skactive.labelling._backbones._weights import load_net, pack
