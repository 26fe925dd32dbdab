"""Faithful copies of torch modules, which ``copy.deepcopy`` alone does not make."""

import copy
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType
from typing import Any

from torch import Tensor, nn


def copy_modules(value: Any, modules: Iterable[nn.Module], *, share_tensors: bool = False) -> Any:
    """Deep-copy `value`, which holds `modules`.

    ``deepcopy`` refuses a tensor that still has its graph, and leaves a lambda or hook that closes
    over a module pointing at the original.
    """
    held = [item for module in modules for item in _held_by(module)]
    tensors = [item for item in held if isinstance(item, Tensor)]
    memo: dict[int, Any] = {id(tensor): tensor for tensor in tensors if share_tensors}
    memo |= {id(tensor): tensor.detach() for tensor in tensors if tensor.grad_fn is not None}
    cells = []
    for function in filter(_closes_over_a_module, held):
        closure = [CellType() if _is_module(cell) else cell for cell in function.__closure__]
        cells += [
            pair for pair in zip(closure, function.__closure__, strict=True) if _is_module(pair[1])
        ]
        twin = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, tuple(closure)
        )
        twin.__kwdefaults__ = function.__kwdefaults__
        memo[id(function)] = twin
    result = copy.deepcopy(value, memo)
    for new, old in cells:
        new.cell_contents = copy.deepcopy(old.cell_contents, memo)
    return result


def has_closures(module: nn.Module) -> bool:
    return any(map(_closes_over_a_module, _held_by(module)))


def _held_by(module: nn.Module) -> Iterator[Any]:
    """Every layer's attributes, with lists and dicts (such as those of its hooks) opened."""
    todo = [value for layer in module.modules() for value in vars(layer).values()]
    seen = set()
    while todo:
        item = todo.pop()
        if id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, dict | list | tuple):
                todo += item.values() if isinstance(item, dict) else item
            else:
                yield item


def _closes_over_a_module(item: Any) -> bool:
    return isinstance(item, FunctionType) and any(map(_is_module, item.__closure__ or ()))


def _is_module(cell: CellType) -> bool:
    try:
        return isinstance(cell.cell_contents, nn.Module)
    except ValueError:  # The variable has no value yet.
        return False
