"""How much any reader takes. Each limit is far above what people bring, and is in the manual."""

import json
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

MAX_BYTES = 2**30
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 5_000_000, 20_000, 50_000_000
MAX_DEPTH = 100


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
    except RecursionError:
        value, depth = None, MAX_DEPTH + 1
    else:
        level: list[Any] = [[value]]
        depth = -1
        while level and (depth := depth + 1) <= MAX_DEPTH:
            inside = (each.values() if isinstance(each, dict) else each for each in level)
            level = [item for items in inside for item in items if isinstance(item, list | dict)]
    check_limit(file, depth, MAX_DEPTH, "levels of nesting")
    return value


def scan_xml(data: bytes, file: Any, on_element: Callable[[list[str], dict], object]) -> None:
    """Call `on_element` with each element's tags from the root down, and its attributes."""
    check_limit(file, data.count(b"<") - data.count(b"</"), MAX_CELLS, "XML elements")
    parser, tags = expat.ParserCreate(), list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag)
        check_limit(file, len(tags), MAX_DEPTH, "levels of nesting")
        on_element(tags, attributes)

    def refuse(*_declaration: Any) -> None:
        raise LimitError(f"{file} declares XML entities, which can grow without limit.")

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    parser.EndElementHandler = lambda _tag: tags.pop()
    parser.Parse(data, True)
