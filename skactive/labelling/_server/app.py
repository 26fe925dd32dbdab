"""The routes over HTTP, and the guard in front of them."""

import secrets
from collections.abc import Awaitable, Callable

from starlette import routing
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response

from skactive.labelling._server._routes import Reply, Route, plain, reply_to, routes_of
from skactive.labelling._server._session import Session

HOST = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def make_app(session: Session, token: str) -> Starlette:
    routes = [_over_http(name, *each) for name, each in routes_of(session).items()]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, _guard(token))])


def _over_http(name: str, methods: str, route: Route) -> routing.Route:
    async def endpoint(request: Request) -> Response:
        try:
            values = await request.json() if request.method == "POST" else {**request.query_params}
        except ValueError as error:
            return _response(plain(str(error), 400))
        return _response(await run_in_threadpool(reply_to, route, values))

    return routing.Route(f"/{name}", endpoint, methods=methods.split())


def _guard(token: str) -> Callable[[Request, RequestResponseEndpoint], Awaitable[Response]]:
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        own_origin = f"http://{host}"
        given = request.query_params.get("token", "")
        # Any port will do, since an SSH tunnel may use another.
        is_local = host.partition(":")[0] in (HOST, "localhost")
        if not is_local or request.headers.get("origin", own_origin) != own_origin:
            response = _response(plain("This server answers only its own page.", 403))
        elif not secrets.compare_digest(given.encode(), token.encode()):
            response = _response(plain("Open the address that `skactive label` printed last.", 403))
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    return guard


def _response(reply: Reply) -> Response:
    return Response(reply.body, reply.status, media_type=reply.media_type)
