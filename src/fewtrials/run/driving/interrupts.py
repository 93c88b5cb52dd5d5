"""Holds back Ctrl-C and SIGTERM until a real step is stored."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self

_USUAL: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Interrupts:
    """In its block the first signal is only noted, and raised at the end. A second does not wait.

    A signal that the program handles itself is left alone, and so is SIGTERM unless there is a
    file to close.
    """

    def __init__(self, has_file: bool, pause: Callable[[], None] | None = None) -> None:
        self.noted: BaseException | None = None
        self._pause = pause
        self._held: list[int] = []
        if threading.current_thread() is threading.main_thread():
            wanted = _USUAL if has_file else [signal.SIGINT]
            self._held = [number for number in wanted if signal.getsignal(number) is _USUAL[number]]

    def __enter__(self) -> Self:
        for number in self._held:
            signal.signal(number, self._note)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        for number in self._held:
            if signal.getsignal(number) == self._note:  # an environment may have set its own
                signal.signal(number, _USUAL[number])
        if self.noted and error is None:
            raise self.noted

    def _note(self, number: int, frame: object) -> None:
        stop = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
        if self.noted:
            raise stop
        self.noted = stop
        if self._pause:
            self._pause()
