"""A pretrained, frozen image model as a scikit-learn transformer."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from tqdm.auto import tqdm

from skactive._devices import resolve_device
from skactive._images import UnreadableImageError, quiet_pillow
from skactive._pixels import as_sources
from skactive._validation import check_count
from skactive.labelling._defaults import BACKBONE, IMAGE_SIZE
from skactive.labelling._features import FeatureReader
from skactive.labelling._records import FilePath


class Backbone(TransformerMixin, BaseEstimator):
    """Turn images into the features of pretrained models, which are never trained.

    The whole image is scaled to a square, so that nothing at its edge is cropped away.

    Parameters
    ----------
    model : str or path, or a list of them, default="resnet50.a1_in1k"
        The name of a timm model or of an image model on the Hugging Face hub, whose weights are
        downloaded on first use; a folder downloaded from that hub; or a weights file named after
        its timm model, such as ``resnet18.a1_in1k.safetensors``. Several are used side by side.
    image_size : int, default=128
        The side of the square, in pixels. Time grows with its square. A transformers model gets a
        whole number of patches, and a timm model that takes only one size gets that.
    blocks : bool, default=False
        Whether to give a dict of blocks, for :class:`~skactive.models.PoolFeatures`: each model's
        output, and the means of its middle stages or its patches. These are computed in bfloat16
        where that is faster.
    cache : bool or path, default=True
        The folder in which the features of image files are kept. ``True`` is
        ``~/.cache/skactive``, or ``$XDG_CACHE_HOME/skactive``; ``False`` keeps nothing.
    device : str, default="auto"
        Where the model runs; by default, on the best device present.
    verbose : int, default=0
        Whether to show a progress bar while features are computed.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(make_pipeline(Backbone(), LogisticRegression()))
    >>> learner.fit(["cat.jpg", "dog.jpg"], ["cat", "dog"]).query(paths, 50)  # doctest: +SKIP
    """

    blocks = False  # For one that was saved before it had this parameter.

    def __init__(
        self,
        model: FilePath | Sequence[FilePath] = BACKBONE,
        *,
        image_size: int = IMAGE_SIZE,
        blocks: bool = False,
        cache: bool | FilePath = True,
        device: str = "auto",
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.image_size = image_size
        self.blocks = blocks
        self.cache = cache
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters. There is nothing to learn.

        Parameters
        ----------
        X, y : ignored
            Present for pipelines.
        """
        check_count(self.image_size, "image_size", minimum=8)
        resolve_device(self.device)
        if not (models := self._models()) or len(set(models)) < len(models):
            raise ValueError(f"Give at least one backbone, and each only once, not {models}.")
        return self

    def transform(self, X: Any) -> Any:
        """Return one row of ``float32`` features for each image: an array, or a dict of `blocks`.

        Parameters
        ----------
        X : sequence
            Paths of image files, Pillow images, or ``uint8`` arrays of shape (height, width) with
            an optional axis of channels, first or last. Only files are cached.
        """
        sources = as_sources(X, "Backbone")
        with self._progress_bar(len(sources)) as bar:
            blocks, problems = self._transform_readable(sources, bar)
        for position, problem in problems.items():
            raise ValueError(f"Cannot read the image {sources[position]}: {problem}.")
        return blocks if self.blocks else np.hstack(list(blocks.values()))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _models(self) -> list[str]:
        several = isinstance(self.model, list | tuple)
        return [os.fspath(model) for model in (self.model if several else [self.model])]  # type: ignore[arg-type, union-attr]

    def _progress_bar(self, n_images: int) -> tqdm:
        total = n_images * len(self.fit()._models())
        # The delay hides the bar when there is little to do.
        return tqdm(desc="Reading images", total=total, delay=3, disable=not self.verbose)

    def _transform_readable(
        self, sources: Sequence[Any], bar: tqdm
    ) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """Return the readable images' blocks, and by position, what is wrong with the rest."""
        blocks, problems = dict[str, np.ndarray](), dict[int, str]()
        are_files = all(isinstance(source, str) for source in sources)
        for number, model in enumerate(self._models()):
            reader, rows = FeatureReader(self, model), None
            with quiet_pillow():
                outcomes = reader.from_files(sources) if are_files else reader.compute(sources)
                for position, outcome in enumerate(outcomes):
                    bar.update()
                    if isinstance(outcome, UnreadableImageError):
                        problems[position] = str(outcome)
                        continue
                    if rows is None:
                        rows = np.empty((len(sources), len(outcome)), np.float32)
                    rows[position] = outcome
            if rows is not None:
                blocks |= {f"{number}:{name}": part for name, part in reader.split(rows).items()}
        if problems:
            blocks = {name: np.delete(rows, [*problems], axis=0) for name, rows in blocks.items()}
        return blocks, dict(sorted(problems.items()))
