"""The learner's own state as JSON and arrays, which outlive renames and library upgrades."""

from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image
from scipy import sparse

from skactive._learner import ActiveLearner
from skactive._persistence._saved_names import saved_class, saved_name
from skactive._persistence._state import restore, state_of
from skactive._pool import is_polars, is_table
from skactive._rescaling import EVTRescaler, Fits
from skactive._utils.validation import is_gap
from skactive.strategies import Strategy


@dataclass
class Codec:
    """What JSON cannot hold. The manifest refers to each by its index."""

    arrays: list[np.ndarray] = field(default_factory=list)
    pickled: list[Any] = field(default_factory=list)

    def describe(self, learner: ActiveLearner) -> dict[str, Any]:
        parameters = learner.get_params(deep=False)
        if learner.missing_label is not None and is_gap(learner.missing_label):
            parameters["missing_label"] = np.nan  # pandas' NA means the same.
        state = state_of(learner)
        if "rescaler" in state:
            state["rescaler"] = _rescaler_parts(state["rescaler"])
        return {
            "parameters": {key: self.encode(value) for key, value in parameters.items()},
            "state": {key: self.encode(value) for key, value in state.items()},
        }

    def rebuild(self, manifest: dict[str, Any]) -> ActiveLearner:
        parameters = {key: self.decode(node) for key, node in manifest["parameters"].items()}
        state = {key: self.decode(node) for key, node in manifest["state"].items()}
        if "rescaler" in state:
            state["rescaler"] = _fitted_rescaler(*state["rescaler"])
        learner = ActiveLearner(**parameters)
        restore(learner, state)
        return learner

    def encode(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, np.number | np.bool_ | np.str_):
            return value.item()
        if type(value) is list:
            return [self.encode(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if type(value) is dict:
            return {"dict": [self.encode(list(pair)) for pair in value.items()]}
        if isinstance(value, PurePath):
            return {"path": str(value)}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": self.encode(list(value.flat)), "shape": value.shape}
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if sparse.issparse(value):
            parts = self.encode([value.data, value.indices, value.indptr])
            return {"csr": parts, "shape": value.shape, "is_matrix": sparse.isspmatrix(value)}
        if type(value) is bytes:
            return {"bytes": self.encode(np.frombuffer(value, np.uint8))}
        if isinstance(value, Image.Image):
            return {"image": self.encode(_image_parts(value))}
        if is_polars(value) and is_table(value):
            return {"polars": self.encode(value.write_ipc(None).getvalue())}
        if is_polars(value):
            return self.encode(value.to_list())  # A Series of classes.
        if hasattr(value, "iloc"):
            return self._encode_pandas(value)
        if type(value).__module__.startswith("pandas") and hasattr(value, "__array__"):
            return self.encode(np.asarray(value))  # An Index or a Categorical of classes.
        if isinstance(value, Strategy | EVTRescaler) and saved_class(saved_name(type(value))):
            parameters = self.encode(value.get_params(deep=False))
            return {"class": saved_name(type(value)), "parameters": parameters}
        self.pickled.append(value)
        return {"pickled": len(self.pickled) - 1}

    def _encode_pandas(self, table: Any) -> dict[str, Any]:
        if table.ndim == 2:
            columns = [self._encode_pandas(column) for _, column in table.items()]
            return {"frame": columns, "names": self.encode(list(table.columns))}
        node = {"name": self.encode(table.name), "dtype": str(table.dtype)}
        if node["dtype"] == "category":
            categories = self._encode_pandas(table.cat.categories.to_series())
            node |= {"categories": categories, "ordered": bool(table.cat.ordered)}
            table = table.cat.codes
        if getattr(table.dtype, "tz", None):  # Else each time would be an object to pickle.
            node["is_utc"] = True
            table = table.dt.tz_convert(None)
        is_plain = isinstance(table.dtype, np.dtype)
        values = table.to_numpy() if is_plain else table.to_numpy(object, na_value=None)
        return node | {"series": self.encode(values)}

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"path": text}:
                return Path(text)
            case {"objects": items, "shape": shape}:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case {"array": index}:
                return self.arrays[index]
            case {"csr": parts, "shape": shape, "is_matrix": is_matrix}:
                kind = sparse.csr_matrix if is_matrix else sparse.csr_array
                return kind(tuple(self.decode(parts)), shape=tuple(shape))
            case {"bytes": array}:
                return self.decode(array).tobytes()
            case {"image": parts}:
                return _image(*self.decode(parts))
            case {"polars": data}:
                import polars

                return polars.read_ipc(self.decode(data))
            case {"frame": _} | {"series": _}:
                return self._decode_pandas(node)
            case {"class": name, "parameters": parameters}:
                kind = saved_class(name)
                if kind is None or not issubclass(kind, Strategy | EVTRescaler):
                    raise ValueError(f"The file names {name}, an untrusted or unknown class.")
                return kind(**self.decode(parameters))
            case {"pickled": index}:
                return self.pickled[index]
            case dict():
                raise KeyError(f"unknown entry {list(node)}")
        return node

    def _decode_pandas(self, node: dict[str, Any]) -> Any:
        import pandas as pd

        if "frame" in node:
            frame = pd.concat([self._decode_pandas(column) for column in node["frame"]], axis=1)
            return frame.set_axis(self.decode(node["names"]), axis=1)
        values = self.decode(node["series"])
        if "is_utc" in node:
            values = pd.Series(values).dt.tz_localize("UTC")
        if "categories" in node:
            categories = pd.Index(self._decode_pandas(node["categories"]))
            values = pd.Categorical.from_codes(values, categories.rename(None), node["ordered"])
        return pd.Series(values, dtype=node["dtype"], name=self.decode(node["name"]))


def _rescaler_parts(rescaler: EVTRescaler) -> list[Any]:
    """Return what `_fitted_rescaler` takes."""
    if type(rescaler) is not EVTRescaler:
        return [rescaler]  # A subclass is pickled as it is.
    fits = rescaler._fits
    return [rescaler, list(rescaler.class_counts_), fits.upper, fits.count, fits.parameters]


def _fitted_rescaler(rescaler: EVTRescaler, labels: Any = None, *fitted: Any) -> EVTRescaler:
    if labels is None:
        return rescaler
    return rescaler._adopt(Fits(rescaler.distribution, *fitted), {label: label for label in labels})


def _image_parts(image: Image.Image) -> list[Any]:
    """Return what `_image` takes. No image format holds every mode, so the pixels are raw."""
    palette = image.getpalette() if image.palette else None
    info = {"exif": image.getexif().tobytes(), "transparency": image.info.get("transparency")}
    return [image.mode, image.size, image.tobytes(), palette, info]


def _image(mode: str, size: Any, pixels: bytes, palette: Any, info: dict[str, Any]) -> Image.Image:
    image = Image.frombytes(mode, size, pixels)
    if palette:
        image.putpalette(palette)
    image.info.update({name: value for name, value in info.items() if value is not None})
    return image
