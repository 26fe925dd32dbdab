"""The routes, and the guard in front of them."""

import io
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from skactive._vision.images import UnreadableImageError, is_deep, open_image, opened
from skactive.labelling._formats import tidy
from skactive.labelling._server._session import Session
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
_BROWSER_FORMATS = {
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "PNG": "image/png",
    "WEBP": "image/webp",
}

Values = dict[str, Any]


def make_app(session: Session, token: str) -> Starlette:
    folder = session.job.folder

    def page(_: Values) -> Response:
        are_fixed = session.job.labels.declared_classes is not None
        return HTMLResponse(live_page(folder.root, session.store.file.name, are_fixed))

    def edits(values: Values) -> Values:
        try:
            session.apply([*map(_edit, values["edits"])])
        except RefusedError:
            raise
        except ValueError as error:  # The file is at fault, so the page should keep trying.
            raise OSError(str(error)) from error
        return session.state()

    def audit(values: Values) -> Values:
        session.start_audit(values["size"])
        return session.state()

    def offer(values: Values) -> list[Values]:
        view = VIEWS[values["view"]]
        picks = session.offer(view, values["name"], {*values["passed"]}, values["tab"])
        return [as_item(pick) for pick in picks]

    def preview(values: Values) -> Response:
        side = TILE_SIDE if "tile" in values else PAGE_SIDE
        jpeg = thumbnail(session.file_of(values["path"]), side, folder.backbone.pixel_range)
        return Response(jpeg, media_type="image/jpeg")

    def original(values: Values) -> Response:
        file = session.file_of(values["path"])
        with opened(file) as image:
            if image.format in _BROWSER_FORMATS and not is_deep(image):
                return FileResponse(file, media_type=_BROWSER_FORMATS[image.format])
        whole = open_image(file, None, folder.backbone.pixel_range)
        png = io.BytesIO()
        whole.save(png, "PNG", compress_level=1)  # Speed matters more than size here.
        return Response(png.getvalue(), media_type="image/png")

    def model(values: Values) -> Response:
        return Response(session.model_file(values["kind"]), media_type="application/octet-stream")

    routes = [
        _route("GET", "/", page),
        _route("GET", "/state", lambda _: session.state()),
        _route("GET", "/preview", preview),
        _route("GET", "/original", original),
        _route("GET", "/report", lambda _: HTMLResponse(session.report())),
        _route("GET", "/model", model),
        _route("POST", "/offer", offer),
        _route("POST", "/answered", lambda values: session.answered(values["answer"])),
        _route("POST", "/edits", edits),
        _route("POST", "/audit", audit),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, _guard(token))])


def _route(method: str, path: str, answer: Callable[[Values], Any]) -> Route:
    """Answer from a worker thread. Only a status of 503 is worth trying again."""

    async def endpoint(request: Request) -> Response:
        try:
            values = await request.json() if method == "POST" else dict(request.query_params)
            result = await run_in_threadpool(answer, values)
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


def _edit(values: Values) -> Edit:
    edit = Edit(**values)
    if edit.answer is None or edit.answer is False:
        return edit
    if not (isinstance(edit.answer, str) and edit.answer and edit.answer == tidy(edit.answer)):
        raise RefusedError(f"{edit.answer!r} cannot be the name of a class.")
    return edit
