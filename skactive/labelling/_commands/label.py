"""``skactive label``: starting and stopping the server."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from skactive._learner import ActiveLearner
from skactive._utils.files import FilePath, as_paths
from skactive.labelling._backbones import Backbone
from skactive.labelling._commands._output import check_writable
from skactive.labelling._commands._renaming import rename_classes
from skactive.labelling._project import ClassWeight, open_job, warn_of_spent_audit
from skactive.labelling._server import Session
from skactive.labelling._store import check_label_file, edits_to_import
from skactive.labelling.defaults import LABEL_FILE, PORT

TOKEN_BYTES = 18  # Too many to guess, and 24 letters in the address.
STOP_SECONDS = 3  # How long Ctrl+C waits for a request that is saving a label.


def label_folder(
    folder: FilePath,
    labels: FilePath = LABEL_FILE,
    *,
    start_from: FilePath | Iterable[FilePath] = (),
    finish: float | None = None,
    strategy: str = "auto",
    labeller: str | None = None,
    port: int = PORT,
    browser: bool = True,
    learner: ActiveLearner | None = None,
    backbone: Backbone | None = None,
    class_weight: ClassWeight = None,
    random_state: int | None = 0,
    **reading: Any,
) -> None:
    """Serve the page on which a folder is labelled, as ``skactive label`` does, until Ctrl+C.

    Parameters
    ----------
    folder, learner, backbone, class_weight, random_state
        As in :func:`query_folder`.
    labels : path, default="labels.csv"
        The CSV file that the labels are kept in. It is made with the first label.
    start_from : path or list of paths, optional
        Other label files. Their labels are copied for the images that have none in `labels`.
    finish : float, optional
        An accuracy, such as 0.98. The page then asks for labels until that share of the whole
        folder is right, with 95% confidence. :func:`export_folder` gives the result.
    strategy : str, default="auto"
        As in :func:`query_folder`.
    labeller : str, optional
        Who is answering, for the journal and for Review; by default, the login.
    port : int, default=8765
        The port on 127.0.0.1; 0 takes a free one.
    browser : bool, default=True
        Whether to open the address, as well as print it.
    **reading
        ``classes``, ``encoding``, ``path_column`` and ``label_column``, as in :func:`read_labels`.
        Also ``rename``, which here changes the file `labels` itself.
    """
    import uvicorn

    from skactive.labelling._server.app import HOST, make_app

    file = Path(labels)
    check_label_file(file)
    if reading.get("corrections"):
        raise ValueError("Labels are corrected in the page itself.")
    check_writable(file)
    sources = as_paths(start_from)
    with _listen(HOST, port) as listener:
        new_names: dict[str, str] = {}
        if reading.get("rename"):
            reading, new_names = rename_classes(folder, file, sources, reading)
        job = open_job(
            folder,
            [],
            backbone,
            class_weight,
            random_state,
            learner=learner,
            strategy=strategy,
            **reading,
        )
        session = Session(job, file, finish, labeller)
        _copy_labels(sources, new_names, session)
        job.warn_of_unused_weights({*session.store.classes()})
        token = secrets.token_urlsafe(TOKEN_BYTES)
        address = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            make_app(session, token),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        print(f"Label at {address}\nEach label is saved to {file}. Stop with Ctrl+C.", flush=True)
        for note in job.notes:
            print(note, flush=True)
        if browser:  # Some browsers keep the caller waiting until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with session.running(), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise ValueError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise ValueError(f"Cannot use port {port}: {reason}. --port 0 takes a free one.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _copy_labels(files: list[Path], new_names: dict[str, str], session: Session) -> None:
    """Copy these files' answers for the images that have none in the session's own file."""
    reader = copy(session.job.reader)
    reader.rename = new_names
    rows = reader.read_all(files)
    if reader.matcher.outside:
        raise ValueError(
            f"{min(reader.matcher.outside)} is not in {session.job.folder.root}, and the label "
            "file holds only that folder's images. Move the class folders into it."
        )
    warn_of_spent_audit(rows)
    session.store.refresh()  # One of the files may have said that an image has several labels.
    if edits := edits_to_import(rows, session.store):
        session.apply(edits)
