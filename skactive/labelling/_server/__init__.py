"""``skactive label``: the routes, and the model that learns behind them."""

from skactive.labelling._server._session import Session
