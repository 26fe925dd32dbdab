"""The routes, and the guard in front of them."""

import io
import secrets
from collections.abc import Awaitable, Callable
from itertools import islice
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from skactive._vision.images import is_plain_photo, open_image
from skactive._vision.rendering import Rendering, UnreadableImageError
from skactive.labelling._formats import tidy
from skactive.labelling._server._session import GoneError, Session
from skactive.labelling._server._views import VIEWS
from skactive.labelling._store import Edit, RefusedError
from skactive.labelling._web import PAGE_SIDE, TILE_SIDE, as_item, live_page, thumbnail

HOST = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Values = dict[str, Any]


def make_app(session: Session, token: str) -> Starlette:
    folder = session.job.folder
    store = session.store

    def page(_: Values) -> Response:
        are_fixed = store.declared is not None
        return HTMLResponse(live_page(folder.root, store.file.name, are_fixed, session.finish))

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
        return [as_item(pick) | {"checksum": store.checksum(pick.path)} for pick in picks]

    def answered(values: Values) -> list[Values]:
        images = islice(session.answered(values["answer"]), values["limit"])
        return [
            {"path": path, "checksum": store.checksum(path), "purpose": purpose}
            for path, purpose in images
        ]

    def preview(values: Values) -> Response:
        side = TILE_SIDE if "tile" in values else PAGE_SIDE
        with session.reading(values["path"], values.get("checksum")) as file:
            jpeg = thumbnail(file, side, folder.rendering)
        return Response(jpeg, media_type="image/jpeg")

    def original(values: Values) -> Response:
        with session.reading(values["path"], values.get("checksum")) as file:
            return _whole_image(file, folder.rendering)

    def evidence(values: Values) -> Response:
        with session.reading(values["path"], values.get("checksum")) as file:
            strength = session.evidence(values["path"], values["name"])
            jpeg = thumbnail(file, PAGE_SIDE, folder.rendering, strength)
        return Response(jpeg, media_type="image/jpeg")

    def model(values: Values) -> Response:
        return Response(session.model_file(values["kind"]), media_type="application/octet-stream")

    routes = [
        _route("GET", "/", page),
        _route("GET", "/state", lambda _: session.state()),
        _route("GET", "/preview", preview),
        _route("GET", "/original", original),
        _route("GET", "/evidence", evidence),
        _route("GET", "/report", lambda _: HTMLResponse(session.report())),
        _route("GET", "/model", model),
        _route("POST", "/offer", offer),
        _route("POST", "/answered", answered),
        _route("POST", "/state", state),
        _route("POST", "/edits", changing(edits)),
        _route("POST", "/rename", changing(rename)),
        _route("POST", "/undo", changing(lambda values: store.undo(values["step"]))),
        _route("POST", "/audit", audit),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, _guard(token))])


def _route(method: str, path: str, answer: Callable[[Values], Any]) -> Route:
    """Answer from a worker thread. Only a status of 503 is worth trying again."""

    async def endpoint(request: Request) -> Response:
        try:
            values = await request.json() if method == "POST" else dict(request.query_params)
            result = await run_in_threadpool(answer, values)
        except GoneError as error:
            return _plain(str(error), 410)
        except (KeyError, TypeError) as error:
            return _plain(f"The request is malformed: {error!r}.", 400)
        except (ValueError, ImportError, UnreadableImageError) as error:
            return _plain(str(error), 400)
        except OSError as error:
            return _plain(error.strerror or str(error), 503)
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(path, endpoint, methods=[method])


def _guard(token: str) -> Callable[[Request, RequestResponseEndpoint], Awaitable[Response]]:
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        own_origin = f"http://{host}"
        given = request.query_params.get("token", "")
        # Any port will do, since an SSH tunnel may use another.
        is_local = host.partition(":")[0] in (HOST, "localhost")
        if not is_local or request.headers.get("origin", own_origin) != own_origin:
            response = _plain("This server answers only its own page.", 403)
        elif not secrets.compare_digest(given.encode(), token.encode()):
            response = _plain("Open the address that `skactive label` printed last.", 403)
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    return guard


def _plain(text: str, status: int) -> Response:
    return Response(text.encode(errors="replace"), status, media_type="text/plain")


def _whole_image(file: Path, rendering: Rendering) -> Response:
    if is_plain_photo(file) and not rendering.channels:
        return Response(file.read_bytes(), media_type="image/jpeg")
    png = io.BytesIO()
    whole = open_image(file, None, rendering)
    whole.save(png, "PNG", compress_level=1)  # Speed matters more than size here.
    return Response(png.getvalue(), media_type="image/png")


def _edit(values: Values) -> Edit:
    answer = values["answer"]
    if answer is not None and answer is not False:
        _name(answer)
    return Edit(**values)


def _name(value: Any) -> str:
    if not (isinstance(value, str) and value and value == tidy(value)):
        raise RefusedError(f"{value!r} cannot be the name of a class.")
    return value
