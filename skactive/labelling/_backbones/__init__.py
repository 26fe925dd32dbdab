"""Pretrained features of images, and their cache."""

from skactive.labelling._backbones._backbone import Backbone
from skactive.labelling._backbones._folder_features import PART_ROWS, open_features, readable_blocks
from skactive.labelling._backbones._frozen_net import Layers
from skactive.labelling._backbones._readable import unreadable_images
from skactive.labelling._backbones._runner import Runner
from skactive.labelling._backbones._weights import load_net, pack
