"""A pretrained, frozen image model as a scikit-learn transformer."""

import copy
import os
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from torch import nn
from tqdm.auto import tqdm

from skactive._utils.devices import resolve_device
from skactive._utils.files import FilePath
from skactive._utils.validation import check_count
from skactive._vision.images import quiet_pillow
from skactive._vision.pixels import MIN_SIDE, as_sources, usual_side
from skactive._vision.rendering import AS_IN_FORMAT_2, PixelRange, Rendering
from skactive._vision.scale import with_scale
from skactive.labelling._backbones._features import FeatureReader
from skactive.labelling._backbones._frozen_net import Sight
from skactive.labelling._backbones._own_module import OwnModule
from skactive.labelling._backbones._packed import Packed
from skactive.labelling._backbones._runner import Runner
from skactive.labelling._backbones._weights import WeightsSource, pack_all
from skactive.labelling.defaults import BACKBONE, DETAIL_SIZE, IMAGE_SIZE, SMALL_SIDE

_BAR_DELAY_SECONDS = 3  # No bar is shown when there is little to do.


class Backbone(TransformerMixin, BaseEstimator):
    """Turn images into the features of pretrained models, which are never trained.

    The whole image is scaled, so that nothing at its edge is cropped away.

    Parameters
    ----------
    model : str, path or torch.nn.Module, or a list of them, default="resnet50.a1_in1k"
        The name of a timm model or of an image model on the Hugging Face hub, whose weights are
        downloaded on first use; a folder downloaded from that hub; or a weights file named after
        its timm model, such as ``resnet18.a1_in1k.safetensors``. Several are used side by side.
        Your own module is not changed. It gets RGB images normalised as for ImageNet, and gives a
        vector or a map for each. Its cached features go by its weights.
    image_size : int, default=None
        The side of the square that images are scaled to: by default 128, or 224 with `detail`.
        Time grows with its square. A transformers model gets a whole number of patches, and a timm
        model that takes only one size gets that.
    blocks : bool, default=False
        Whether to give a dict of blocks, for :class:`~skactive.models.PoolFeatures`: each model's
        output, and the means of its middle stages or its patches.
    detail : bool, default=None
        Whether to look for small things. Each image then keeps its own shape, at the square's
        area, and `blocks` gains each model's peaks and odd places. By default it is off, but the
        functions on a folder turn it on if the usual image is larger than 192 by 192 pixels.
    mixed_precision : bool, default=False
        Whether to compute in bfloat16. That is often twice as fast on a device with bfloat16
        arithmetic, and several times slower on a processor without it. About one prediction in
        forty then differs from those in float32, as an ONNX file's are.
    pixel_range : (float, float), default=None
        The values that are black and white in images of more than 8 bits. By default, the range
        of the images given to ``fit``; unfitted, of those being transformed.
    channels : list of int, default=None
        Up to three channels, counted from 1, to be seen as red, green and blue; one is seen as
        grey. Without it, an image of more than three is refused.
    page : int or "max", default=None
        The page of a stack or the frame of an animation, counted from 1; or each pixel's maximum
        over them all. Without it, a file of several is refused.
    cache : bool or path, default=True
        The folder in which the features of image files are kept. ``True`` is
        ``~/.cache/skactive``, or ``$XDG_CACHE_HOME/skactive``; ``False`` keeps nothing.
    device : str, default="auto"
        Where the model runs; by default, on the best device present.
    verbose : int, default=0
        Whether to show a progress bar while features are computed.

    Attributes
    ----------
    pixel_range_ : (float, float) or None
        The range that ``fit`` settled on; ``None`` if it met no deep image.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from skactive import ActiveLearner
    >>> learner = ActiveLearner(make_pipeline(Backbone(), LogisticRegression()))
    >>> learner.fit(["cat.jpg", "dog.jpg"], ["cat", "dog"]).query(paths, 50)  # doctest: +SKIP
    """

    _packed: tuple[Packed, ...] = ()
    """The weights that came with it from a saved file."""

    def __init__(
        self,
        model: FilePath | nn.Module | Sequence[FilePath | nn.Module] = BACKBONE,
        *,
        image_size: int | None = None,
        blocks: bool = False,
        detail: bool | None = None,
        mixed_precision: bool = False,
        pixel_range: PixelRange | None = None,
        channels: Sequence[int] | None = None,
        page: int | str | None = None,
        cache: bool | FilePath = True,
        device: str = "auto",
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.image_size = image_size
        self.blocks = blocks
        self.detail = detail
        self.mixed_precision = mixed_precision
        self.pixel_range = pixel_range
        self.channels = channels
        self.page = page
        self.cache = cache
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Check the parameters, and choose one scale for deep images. No weight is trained.

        Parameters
        ----------
        X : sequence, optional
            Images, as for :meth:`transform`.
        y : ignored
            Present for pipelines.
        """
        self._check_parameters()
        self.pixel_range_: PixelRange | None = None
        sources = as_sources(X, "Backbone") if X is not None and len(X) else []
        self.pixel_range_ = self._rendering(sources).pixel_range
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
        if problems:
            first = min(problems)
            raise ValueError(f"Cannot read the image {sources[first]}: {problems[first]}.")
        return blocks if self.blocks else np.hstack(list(blocks.values()))

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._packed = self._packed
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _models(self) -> list[Any]:
        """Return each model's name, or the user's own module."""
        models: Any = self.model if isinstance(self.model, list | tuple) else [self.model]
        return [each if isinstance(each, nn.Module) else os.fspath(each) for each in models]

    def _sources_of_weights(self) -> list[WeightsSource]:
        packed = {each.name: each for each in self._packed}
        return [
            OwnModule.of(each) if isinstance(each, nn.Module) else packed.get(each, each)
            for each in self._models()
        ]

    def _packed_weights(self) -> tuple[Packed, ...]:
        """Return those of the named models. A user's module is saved as it is."""
        packed = {each.name: each for each in self._packed}
        return pack_all(
            [packed.get(each, each) for each in self._models() if isinstance(each, str)]
        )

    def _with_weights(self) -> Self:
        """Return a copy that needs no other file and no network: what ``save`` stores."""
        whole = copy.copy(self)
        try:
            whole._packed = self._packed_weights()
        except ValueError as error:  # The labels beside it are still worth saving.
            warnings.warn(f"The backbone is saved without its weights. {error}", stacklevel=2)
            return whole
        names = (each.name for each in whole._packed)  # These hold no local path.
        models = [next(names) if isinstance(each, str) else each for each in self._models()]
        whole.model = models if isinstance(self.model, list | tuple) else models[0]
        return whole

    def _suited_to(self, files: Sequence[str]) -> Self:
        """Return a copy for a folder's job, with all that was left open settled by its files."""
        suited = clone(self).set_params(blocks=True).fit(files)
        if suited.detail is None:
            with quiet_pillow():
                suited.detail = usual_side(files) > SMALL_SIDE
        return suited.set_params(image_size=suited._sight().side, pixel_range=suited.pixel_range_)

    def _as_in_format_2(self) -> Self:
        """Return a copy that gives that release's features, to go on with what it began."""
        old = clone(self).set_params(detail=False, page=AS_IN_FORMAT_2)
        old._packed = tuple(Packed(name, "", {}, as_format_2=True) for name in self._models())
        return old

    def _sight(self) -> Sight:
        usual = DETAIL_SIZE if self.detail else IMAGE_SIZE
        side = usual if self.image_size is None else self.image_size
        side = check_count(side, "image_size", minimum=MIN_SIDE)
        return Sight(side, bool(self.blocks), bool(self.detail))

    def _runners(self) -> list[Runner]:
        device = torch.device(resolve_device(self.device))
        return [
            Runner(model, self._sight(), device, self.mixed_precision)
            for model in self._sources_of_weights()
        ]

    def _rendering(self, sources: Sequence[Any] = ()) -> Rendering:
        """Return how images are seen. With no scale given or fitted, it is that of `sources`."""
        fitted = getattr(self, "pixel_range_", None)
        pixel_range = fitted if self.pixel_range is None else self.pixel_range
        with quiet_pillow():
            return with_scale(Rendering.checked(pixel_range, self.channels, self.page), sources)

    def _check_parameters(self) -> None:
        self._sight()
        resolve_device(self.device)
        models = self._models()
        if not models or len(set(models)) < len(models):
            raise ValueError(f"Give at least one backbone, and each only once, not {models}.")
        self._rendering()

    def _progress_bar(self, n_images: int) -> tqdm:
        self._check_parameters()
        is_off = not self.verbose
        return tqdm(desc="Reading images", total=n_images, delay=_BAR_DELAY_SECONDS, disable=is_off)

    def _transform_readable(
        self, sources: Sequence[Any], bar: tqdm
    ) -> tuple[dict[str, np.ndarray], dict[int, str]]:
        """Return the readable images' blocks, and by position, what is wrong with the rest."""
        reader = FeatureReader(self._runners(), self._rendering(sources), self.cache)
        with quiet_pillow():
            return reader.read(sources, bar)
