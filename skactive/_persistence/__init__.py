"""A learner in one versioned file. The manual's page on saving describes the format."""

from skactive._persistence._archive import load, save
from skactive._persistence._checkpoints import read_checkpoint
