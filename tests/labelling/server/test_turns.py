"""One thread at a time has the GPU, and labelling never waits for it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skactive.labelling._server import _turns
from skactive.labelling._server._turns import DeviceTurns
from tests.labelling.running import colour, write_labels

pytest.importorskip("uvicorn")  # A GPU's machine may lack it.

from tests.labelling.serving import PATHS, serving

START = [path for path in PATHS if path.endswith(("00.png", "01.png", "02.png"))]
HANG_SECONDS = 60  # Only a test that fails waits so long.


@pytest.fixture(autouse=True)
def photos(make_folder):
    write_labels("labels.csv", START)
    return make_folder(PATHS)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(_turns, "resolve_device", lambda _: "mps")


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


def wait_for_queue(turns, length):
    deadline = time.monotonic() + HANG_SECONDS
    while len(turns._queue) < length:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def note(turns, order, name):
    with turns.turn():
        order.append(name)


def test_those_who_wait_go_in_order_when_a_long_turn_gives_way(as_on_a_gpu, threads):
    turns = DeviceTurns("auto")
    order = []
    with turns.turn():
        for length, name in enumerate(["grid", "find"], start=2):
            threads.submit(note, turns, order, name)
            wait_for_queue(turns, length)
        threads.submit(turns.give_way).result()  # It is not that thread's turn to give.
        note(turns, order, "before")
        turns.give_way()
        order.append("after")
    assert order == ["before", "grid", "find", "after"]


def test_a_turn_that_fails_frees_the_device(as_on_a_gpu):
    turns = DeviceTurns("auto")
    with pytest.raises(ZeroDivisionError), turns.turn():
        raise ZeroDivisionError
    assert not turns.is_mine()


def test_on_a_cpu_nobody_waits(threads):
    turns = DeviceTurns("cpu")
    with turns.turn():
        threads.submit(note, turns, [], "grid").result(HANG_SECONDS)


def test_labelling_goes_on_while_the_device_is_busy(as_on_a_gpu, weights, threads):
    with serving(weights) as client:
        trainer = client.session.trainer
        before = trainer.trained
        with trainer.device.turn():
            threads.submit(client.label, {"red/09.png": "red"}).result(HANG_SECONDS)
            wait_for_queue(trainer.device, 2)
            grid = threads.submit(client.offer, "grid", "blue")
            wait_for_queue(trainer.device, 3)
            threads.submit(client.label, {"red/10.png": "red"}).result(HANG_SECONDS)
            assert len(threads.submit(client.offer).result(HANG_SECONDS)) == 12
            assert trainer.trained is before
        assert {colour(item["path"]) for item in grid.result()} == {"blue"}
        assert len(trainer.latest().learner.y_) == len(START) + 2


def test_a_view_need_not_wait_until_new_images_are_read(as_on_a_gpu, weights, threads):
    with serving(weights) as client:
        trainer = client.session.trainer
        with trainer.device.turn():  # As the trainer does to read them.
            grid = threads.submit(client.offer, "grid", "blue")
            wait_for_queue(trainer.device, 2)
            trainer.update()
            assert len(grid.result(HANG_SECONDS)) == 3


def test_no_thread_uses_the_device_out_of_turn(emulated, gpu, weights, make_folder):
    in_turn = set()
    with serving(weights, is_trained=False, on=gpu) as client:
        trainer = client.session.trainer

        def look():
            thread = threading.current_thread()
            if thread.name.startswith("Dummy"):  # torch's own, which works for a waiting caller.
                thread = next(iter(trainer.device._queue), None)
                in_turn.add((thread is trainer, thread is not None))
            else:
                in_turn.add((thread is trainer, trainer.device.is_mine()))

        with emulated.watching(look):
            trainer.start()
            while trainer.trained is None and trainer.is_alive():
                trainer.join(0.02)
            for view in ("label", "grid", "find", "review"):
                client.offer(view, "blue")
            client.ask("audit", {"size": 20})
            drawn = [item["path"] for item in client.offer("audit")]
            client.label({path: colour(path) for path in drawn}, purpose="audit")
            assert client.request("report")[0] == 200
            make_folder(["blue/new.png"])
            assert client.request("model", kind="skactive")[0] == 200
    assert in_turn == {(True, True), (False, True)}
