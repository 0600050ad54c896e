"""Ctrl-C during another library's compiled code."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


def interruptible(call: Callable[[], T]) -> T:
    """``call()``, for one that releases the GIL but never looks for signals.

    It runs on a thread while this one waits. After Ctrl-C it ends by itself, unheeded, so it must
    change nothing that the caller can see.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not outcome.done():
        wait([outcome], timeout=0.1)  # On Windows, a wait without a timeout ignores Ctrl-C.
    return outcome.result()
