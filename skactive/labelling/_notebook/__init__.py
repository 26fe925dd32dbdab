"""The labelling screen in a notebook, for any pool of images."""

from skactive.labelling._notebook._annotate import annotate
