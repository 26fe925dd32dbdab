"""Taking turns on a GPU, since two threads on MPS at once kill the process."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from skactive._utils.devices import resolve_device


class DeviceTurns:
    """Gives a GPU to one thread at a time, in the order that they asked. On a CPU, none waits."""

    def __init__(self, device: str) -> None:
        self._is_exclusive = resolve_device(device) != "cpu"
        self._queue = deque[threading.Thread]()
        self._moved = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have the device for a block, which must not wait for a thread that needs it too."""
        if not self._is_exclusive or self.is_mine():
            yield
            return
        self._join()
        try:
            yield
        finally:
            self._leave()

    def give_way(self) -> None:
        """Let those who are waiting go first, at a pause in this thread's long turn."""
        if self.is_mine():
            self._leave()
            self._join()

    def is_mine(self) -> bool:
        with self._moved:
            return bool(self._queue) and self._queue[0] is threading.current_thread()

    def _join(self) -> None:
        with self._moved:
            self._queue.append(threading.current_thread())
            self._moved.wait_for(self.is_mine)

    def _leave(self) -> None:
        with self._moved:
            self._queue.popleft()
            self._moved.notify_all()
