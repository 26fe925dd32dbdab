"""A live server on a free port, for tests to talk to."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from skactive.labelling import Backbone
from skactive.labelling._commands.label import _listen
from skactive.labelling._project._job import open_job
from skactive.labelling._server._session import Session
from skactive.labelling._server.app import HOST, make_app
from tests.labelling.running import colour

SIZES = {"red": 24, "green": 10, "blue": 6}
PATHS = [f"{colour}/{number:02}.png" for colour, size in SIZES.items() for number in range(size)]


def colour_and_warmth(path):
    """With several labels an image, red ones hold two classes, green one, and blue none."""
    return {"red": "red|warm", "green": "green", "blue": "(none)"}[colour(path)]


class Client:
    def __init__(self, port, token, session=None):
        self.port, self.token, self.session = port, token, session
        self.address = f"http://{HOST}:{port}/?token={token}"

    def request(self, route, body=None, headers=(), **values):
        connection = HTTPConnection(HOST, self.port)
        url = f"/{route}?{urlencode({'token': self.token} | values)}"
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, url, data, dict(headers))
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        return response.status, content

    def ask(self, route, body=None):
        status, content = self.request(route, body)
        assert status == 200, content
        return json.loads(content)

    def label(self, answers, **more):
        edits = [{"path": path, "answer": answer, **more} for path, answer in answers.items()]
        return self.ask("edits", {"edits": edits})

    def offer(self, view="label", name="", tab="one", passed=()):
        return self.ask("offer", {"view": view, "name": name, "passed": passed, "tab": tab})

    def caught_up(self):
        """Return the state of finishing, once the model knows every label and image."""
        self.session.store.follow_images()
        self.session.trainer.latest()
        return self.ask("state")["finishing"]

    def label_until(self, is_enough, truth=colour):
        while not is_enough(state := self.caught_up()):
            self.label({offer["path"]: truth(offer["path"]) for offer in self.offer("finish")})
        return state

    def finish(self, truth=colour):
        return self.label_until(lambda state: state["end"], truth)["end"]

    def reach_the_checks(self):
        self.label_until(lambda _: self.offer("finish")[0]["extras"])
        return [offer["path"] for offer in self.offer("finish")]


@contextmanager
def serving(
    weights,
    is_trained=True,
    port=0,
    token="secret",
    on="auto",
    finish=None,
    labeller=None,
    **reading,
):
    """Serve `photos`. Unless `is_trained`, the trainer waits for the test to start it."""
    backbone = None if "learner" in reading else Backbone(weights, image_size=16, device=on)
    job = open_job("photos", [], backbone, None, 0, **reading)
    session = Session(job, Path("labels.csv"), finish, labeller)
    server = uvicorn.Server(uvicorn.Config(make_app(session, token), log_level="error"))
    with _listen(HOST, port) as listener:
        client = Client(listener.getsockname()[1], token, session)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            if is_trained:
                session.trainer.start()
                while session.trainer.trained is None and session.trainer.is_alive():
                    session.trainer.join(0.02)
            yield client
        finally:
            server.should_exit = True
            thread.join()
            if session.trainer.is_alive():
                session.trainer.stop()
