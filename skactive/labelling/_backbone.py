"""A pretrained, frozen image model as a scikit-learn transformer."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from tqdm.auto import tqdm

from skactive._images import UnreadableImageError, open_image, quiet_pillow, to_rgb
from skactive._prefetch import prefetch
from skactive._training import resolve_device
from skactive._validation import check_count
from skactive.labelling._cache import default_folder, open_cache
from skactive.labelling._defaults import BACKBONE, IMAGE_SIZE
from skactive.labelling._records import FilePath
from skactive.labelling._weights import identify, load_net

# Files hashed, run and stored together: the most that a stopped run loses.
_FILES_AT_ONCE = 128

# An image's features, or why it has none.
Outcome = np.ndarray | UnreadableImageError


class Backbone(TransformerMixin, BaseEstimator):
    """Turn images into the features of a pretrained timm model, which is never trained.

    The whole image is scaled to a square, so that nothing at its edge is cropped away.

    Parameters
    ----------
    model : str or path, default="resnet50.a1_in1k"
        A timm model's name, whose weights are downloaded on first use, or a local weights file
        named after its model, such as ``resnet18.a1_in1k.safetensors``.
    image_size : int, default=128
        The side of the square, in pixels. Time grows with its square.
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

    def __init__(
        self,
        model: FilePath = BACKBONE,
        *,
        image_size: int = IMAGE_SIZE,
        cache: bool | FilePath = True,
        device: str = "auto",
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.image_size = image_size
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
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return one row of ``float32`` features for each image.

        Parameters
        ----------
        X : sequence
            Paths of image files, Pillow images, or ``uint8`` arrays of shape (height, width) with
            an optional axis of channels, first or last. Only files are cached.
        """
        sources = _as_sources(X)
        rows, problems = self._transform_readable(sources)
        for position, problem in problems.items():
            raise ValueError(f"Cannot read the image {sources[position]}: {problem}.")
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _transform_readable(self, sources: Sequence[Any]) -> tuple[np.ndarray, dict[int, str]]:
        """Return the readable images' features, and by position, what is wrong with the rest."""
        self.fit()
        rows, problems = [], {}
        are_files = all(isinstance(source, str) for source in sources)
        # The delay hides the bar when there is little to do.
        bar = tqdm(desc="Reading images", total=len(sources), delay=3, disable=not self.verbose)
        with bar, quiet_pillow():
            outcomes = self._from_files(sources) if are_files else self._compute(sources)
            for position, outcome in enumerate(outcomes):
                if isinstance(outcome, UnreadableImageError):
                    problems[position] = str(outcome)
                else:
                    rows.append(outcome)
                bar.update()
        return np.array(rows, dtype=np.float32), problems

    def _from_files(self, files: Sequence[str]) -> Iterator[Outcome]:
        folder = None
        if self.cache:
            folder = default_folder() if self.cache is True else Path(self.cache).expanduser()
        with open_cache(folder, f"{identify(os.fspath(self.model))} {self.image_size}") as cache:
            for start in range(0, len(files), _FILES_AT_ONCE):
                some = files[start : start + _FILES_AT_ONCE]
                digests = cache.digests(some)
                known: list[Any] = [cache.get(digest) for digest in digests]
                missing = [index for index, vector in enumerate(known) if vector is None]
                news = {}
                computed = self._compute([some[index] for index in missing])
                for index, outcome in zip(missing, computed, strict=True):
                    known[index] = outcome
                    if isinstance(outcome, np.ndarray) and (digest := digests[index]):
                        news[digest] = outcome
                cache.put(news)
                yield from known

    def _compute(self, sources: Sequence[Any]) -> Iterator[Outcome]:
        """Run the model on one batch while threads decode the next."""
        device = torch.device(resolve_device(self.device))
        # On a CPU, a batch that outgrows the processor's cache is slower by the image.
        size = max(1, min(64, 8 * 224**2 // self.image_size**2)) if device.type == "cpu" else 64
        decode = partial(_pixels, side=self.image_size)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            parts = (sources[start : start + size] for start in range(0, len(sources), size))
            for batch in prefetch(lambda part: list(threads.map(decode, part)), parts):
                vectors = self._run(
                    [each for each in batch if isinstance(each, np.ndarray)], device
                )
                yield from (
                    next(vectors) if isinstance(each, np.ndarray) else each for each in batch
                )

    def _run(self, images: list[np.ndarray], device: torch.device) -> Iterator[np.ndarray]:
        """Yield the images' features. The model is not loaded until the first is asked for."""
        net = load_net(os.fspath(self.model), self.image_size, device)
        with torch.inference_mode():
            vectors = net(torch.from_numpy(np.stack(images)).to(device)).float().cpu().numpy()
        if not np.isfinite(vectors).all():
            raise ValueError(f"The backbone {self.model} gives NaN: its weights are damaged.")
        yield from vectors


def _as_sources(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike | Image.Image):
        raise ValueError(f"Backbone takes a list of images or their paths, not the single {X!r}.")
    if getattr(X, "ndim", None) == 2 and X.shape[1] == 1:  # One column of paths.
        X = np.asarray(X)[:, 0]
    sources = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in X]
    if not sources:
        raise ValueError("Backbone was given no images.")
    return sources


def _pixels(source: Any, side: int) -> np.ndarray | UnreadableImageError:
    """Return an image as a square of (side, side, 3) bytes, or why it cannot be read."""
    try:
        image = open_image(source, side) if isinstance(source, str) else to_rgb(_as_image(source))
    except UnreadableImageError as error:
        return error
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))


def _as_image(source: Any) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    array = np.asarray(source.cpu() if isinstance(source, torch.Tensor) else source)
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = np.moveaxis(array, 0, 2)
    if array.dtype != np.uint8 or not (
        array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    ):
        raise ValueError(
            "An image must be a path, a Pillow image, or a uint8 array of (height, width) with up "
            f"to 4 channels, not {array.dtype} of shape {array.shape}."
        )
    return Image.fromarray(array[:, :, 0] if array.shape[2:] == (1,) else array)
