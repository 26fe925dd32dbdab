"""A session behind a widget, which talks over the notebook's own channel."""

import atexit
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from skactive._learner import ActiveLearner
from skactive.labelling._server import Session, reply_to, routes_of
from skactive.labelling._web import notebook_page, widget_script

N_THREADS = 6  # As many requests at once as a browser makes of a server.

_OPEN: list["Annotator"] = []


class Annotator(anywidget.AnyWidget):
    """The screen that :func:`annotate` gives. Show it as a cell's result, or with ``display``."""

    _esm = widget_script()
    page = traitlets.Unicode().tag(sync=True)

    def __init__(self, session: Session, learner: ActiveLearner) -> None:
        store = session.store
        are_fixed = store.declared is not None
        page = notebook_page(session.job.folder.root, store.file.name, are_fixed, store.multi_label)
        super().__init__(page=page.decode())
        self._learner = learner
        self._session = session
        self._routes = routes_of(session)
        self._running = ExitStack()
        self._threads = ThreadPoolExecutor(N_THREADS)
        self._running.callback(self._threads.shutdown, wait=False, cancel_futures=True)
        self._running.enter_context(session.running())
        self.on_msg(self._receive)
        _OPEN.append(self)

    def wait(self) -> ActiveLearner:
        """Return the learner, once it has been taught every label that is saved so far."""
        self._session.wait_for_model()
        return self._learner

    def close(self) -> None:
        """Stop training, and take the screen away."""
        if self in _OPEN:
            _OPEN.remove(self)
            self._running.close()
        super().close()

    def _receive(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        self._threads.submit(self._answer, request)  # A slow one must not hold up the cells.

    def _answer(self, request: dict[str, Any]) -> None:
        _, route = self._routes[request["route"]]
        status, body, media_type = reply_to(route, request["values"])
        self.send({"id": request["id"], "status": status, "type": media_type}, [body])


def close_those_of(learner: ActiveLearner, file: Path) -> None:
    """Close the screens of a cell that is run again, so that only one teaches the learner."""
    for earlier in [*_OPEN]:
        if earlier._learner is learner or earlier._session.store.file.resolve() == file.resolve():
            earlier.close()


@atexit.register
def _close_all() -> None:
    for annotator in [*_OPEN]:
        annotator._running.close()
