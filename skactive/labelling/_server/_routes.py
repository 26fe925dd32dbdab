"""The page's requests and their replies, whichever way they travel."""

import io
import json
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from skactive.labelling._formats import tidy
from skactive.labelling._server._gaps import as_known
from skactive.labelling._server._session import GoneError, Session
from skactive.labelling._server._views import VIEWS
from skactive.labelling._store import Edit, RefusedError
from skactive.labelling._web import PAGE_SIDE, TILE_SIDE, as_item, live_page

Values = dict[str, Any]
Route = Callable[[Values], Any]
"""Gives a `Reply`, or anything that JSON can hold."""


class Reply(NamedTuple):
    status: int
    body: bytes
    media_type: str


def reply_to(route: Route, values: Values) -> Reply:
    """Only a status of 503 is worth trying again."""
    try:
        result = route(values)
    except GoneError as error:
        return plain(str(error), 410)
    except (KeyError, TypeError) as error:
        return plain(f"The request is malformed: {error!r}.", 400)
    except (ValueError, ImportError) as error:
        return plain(str(error), 400)
    except OSError as error:
        return plain(error.strerror or str(error), 503)
    if isinstance(result, Reply):
        return result
    return Reply(200, json.dumps(result).encode(), "application/json")


def plain(text: str, status: int) -> Reply:
    return Reply(status, text.encode(errors="replace"), "text/plain")


def routes_of(session: Session) -> dict[str, tuple[str, Route]]:
    """Return each route, with the HTTP methods that reach it."""
    folder = session.job.folder
    store = session.store

    def page(_: Values) -> Reply:
        are_fixed = store.declared is not None
        html = live_page(folder.root, store.file.name, are_fixed, session.finish, store.multi_label)
        return Reply(200, html, "text/html")

    def picture(path: str) -> Values:
        return {"path": path, "checksum": store.checksum(path), **as_known(store.known, path)}

    def state(values: Values) -> Values:
        now = session.state()
        return now | {"standings": [session.standing(**each) for each in values.get("watched", ())]}

    def changing(change: Callable[[Values], None]) -> Callable[[Values], Values]:
        def answer(values: Values) -> Values:
            try:
                change(values)
            except RefusedError:
                raise
            except ValueError as error:  # The files are at fault, so the page should keep trying.
                raise OSError(str(error)) from error
            return state(values)

        return answer

    def edits(values: Values) -> None:
        given = [*map(_edit, values["edits"])]
        session.apply(given, values.get("step", ""), values.get("nRenames"))

    def rename(values: Values) -> None:
        store.rename(_name(values["from"]), _name(values["to"]), values["step"])

    def audit(values: Values) -> Values:
        session.draw_audit(values["size"])
        return state(values)

    def offer(values: Values) -> list[Values]:
        view = VIEWS[values["view"]]
        picks = session.offer(view, values["name"], {*values["passed"]}, values["tab"])
        return [as_item(pick) | picture(pick.path) for pick in picks]

    def answered(values: Values) -> list[Values]:
        images = islice(session.answered(values["answer"]), values["limit"])
        return [picture(path) | {"purpose": purpose} for path, purpose in images]

    def preview(values: Values) -> Reply:
        side = TILE_SIDE if "tile" in values else PAGE_SIDE
        with session.reading(values["path"], values.get("checksum")):
            return Reply(200, folder.thumbnail(values["path"], side), "image/jpeg")

    def original(values: Values) -> Reply:
        with session.reading(values["path"], values.get("checksum")):
            if jpeg := folder.plain_photo(values["path"]):
                return Reply(200, jpeg, "image/jpeg")
            png = io.BytesIO()
            folder.picture(values["path"]).save(png, "PNG", compress_level=1)  # For speed.
            return Reply(200, png.getvalue(), "image/png")

    def evidence(values: Values) -> Reply:
        with session.reading(values["path"], values.get("checksum")):
            strength = session.evidence(values["path"], values["name"])
            return Reply(200, folder.thumbnail(values["path"], PAGE_SIDE, strength), "image/jpeg")

    def model(values: Values) -> Reply:
        return Reply(200, session.model_file(values["kind"]), "application/octet-stream")

    return {
        "": ("GET", page),
        "preview": ("GET", preview),
        "original": ("GET", original),
        "evidence": ("GET", evidence),
        "report": ("GET", lambda _: Reply(200, session.report(), "text/html")),
        "model": ("GET", model),
        "state": ("GET POST", state),
        "offer": ("POST", offer),
        "answered": ("POST", answered),
        "edits": ("POST", changing(edits)),
        "rename": ("POST", changing(rename)),
        "undo": ("POST", changing(lambda values: store.undo(values["step"]))),
        "audit": ("POST", audit),
    }


def _edit(values: Values) -> Edit:
    answer = values["answer"]
    if answer is not None and answer is not False:
        _name(answer)
    return Edit(**values)


def _name(value: Any) -> str:
    if not (isinstance(value, str) and value and value == tidy(value)):
        raise RefusedError(f"{value!r} cannot be the name of a class.")
    return value
