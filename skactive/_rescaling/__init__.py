"""Removing the effect of class size from scores: g(y) = F⁻¹(F(y)^N), fitted class by class."""

from skactive._rescaling._fitting import Fits, Statistics
from skactive._rescaling._pseudo_labels import rarest_class
from skactive._rescaling._rescaler import EVTRescaler, just_above
from skactive._rescaling._transform import evt_transform
