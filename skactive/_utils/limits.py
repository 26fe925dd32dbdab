"""How much any reader takes. Each limit is far above what people bring, and is in the manual."""

import json
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

MAX_BYTES = 2**30  # A file is read whole, and Label Studio's exports hold their images.
MAX_ROWS = 5_000_000  # Excel's sheets end near one million.
MAX_COLUMNS = 20_000  # Excel's end at 16,384.
MAX_CELLS = 50_000_000  # Ten for each row. It also bounds JSON's values and XML's elements.
MAX_DEPTH = 100  # Exports nest about ten deep, and Python's recursion ends at 1,000.


class LimitError(ValueError):
    """A file is past a limit."""


def check_limit(file: Any, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitError(f"{file} is over the limit of {limit:,} {unit}.")


def parse_json(text: str, file: Any) -> Any:
    """As ``json.loads``, within the limits."""
    check_limit(file, text.count(","), MAX_CELLS, "values")
    try:
        value = json.loads(text)
        depth = _depth(value)
    except RecursionError:
        depth = MAX_DEPTH + 1
    check_limit(file, depth, MAX_DEPTH, "levels of nesting")
    return value


def _depth(value: Any) -> int:
    """Count the levels of lists and dicts, a whole level at a time."""
    depth = 0
    level = [value] if isinstance(value, list | dict) else []
    while level:
        depth += 1
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, list | dict)]
    return depth


def scan_xml(data: bytes, file: Any, on_element: Callable[[list[str], dict], object]) -> None:
    """Call `on_element` with each element's tags from the root down, and its attributes."""
    check_limit(file, data.count(b"<") - data.count(b"</"), MAX_CELLS, "XML elements")
    parser = expat.ParserCreate()
    tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag)
        check_limit(file, len(tags), MAX_DEPTH, "levels of nesting")
        on_element(tags, attributes)

    def refuse(*_declaration: Any) -> None:
        raise LimitError(f"{file} declares XML entities, which can grow without limit.")

    parser.EntityDeclHandler = refuse
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: tags.pop()
    parser.Parse(data, True)
