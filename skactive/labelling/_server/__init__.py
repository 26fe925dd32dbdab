"""``skactive label``: the routes, and the model that learns behind them."""

from skactive.labelling._server._routes import reply_to, routes_of
from skactive.labelling._server._session import Session
