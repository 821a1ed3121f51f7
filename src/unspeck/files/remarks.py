"""A method's warnings as notes on the file that caused them, though several files run in one process."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)
_lock = threading.Lock()
_listeners: list[object] = []
_restoration = ExitStack()


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """The filters are global, so the first thread in sets them and the last one out puts them back."""
    token = _notes.set(notes)
    with _lock:
        if not _listeners:
            _redirect()
        _listeners.append(token)
    try:
        yield
    finally:
        _notes.reset(token)
        with _lock:
            _listeners.remove(token)
            if not _listeners:
                _restoration.close()


def _redirect() -> None:
    _restoration.enter_context(warnings.catch_warnings())
    show_as_usual = warnings.showwarning

    def show(message: Warning | str, *details: Any, **others: Any) -> None:
        notes = _notes.get()
        if notes is None:
            show_as_usual(message, *details, **others)
        else:
            notes.append(str(message))

    warnings.showwarning = show
    # Python would show each only for the first file.
    warnings.filterwarnings("always", category=UserWarning, module=r"unspeck\.")
