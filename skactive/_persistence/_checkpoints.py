"""Reading a simulation's checkpoint: a plain pickle, from this release or an earlier one."""

import io
import pickle
from typing import Any

from skactive._persistence._migrations import migrating
from skactive._persistence._saved_names import class_called


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # It names a class of ours by the module that it was in then.
        ours = class_called(name) if module.startswith("skactive.") else None
        return migrating(ours or super().find_class(module, name))


def read_checkpoint(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()
