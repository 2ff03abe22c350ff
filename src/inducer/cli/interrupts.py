"""Making Ctrl-C end a command wherever it lands.

Python drops one that lands in a finaliser or a callback from C, and the compiler runs many of both. Libraries also
catch it, or turn it into an error of their own. So it is repeated until the command has ended.
"""

import signal
import sys
import threading
import time
from _thread import interrupt_main, start_new_thread

_PAUSE = 0.05


def acknowledge_interrupt() -> None:
    """Let the command finish saving what it has. It still ends as interrupted, and another Ctrl-C ends it at once."""
    guard = getattr(signal.getsignal(signal.SIGINT), "__self__", None)
    if isinstance(guard, InsistentInterrupts):
        guard.acknowledged = True


class InsistentInterrupts:
    """After a Ctrl-C, the block ends with KeyboardInterrupt and nothing else."""

    def __init__(self) -> None:
        self._pressed = self._is_repeat = self._ended = self.acknowledged = False
        self._lock = threading.Lock()
        self._usual_hook = sys.unraisablehook
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._active = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def __enter__(self) -> None:
        if self._active:
            sys.unraisablehook = self._on_unraisable
            signal.signal(signal.SIGINT, self._on_signal)

    def __exit__(self, *_: object) -> None:
        self._ended = True
        if self._active:
            with self._lock:  # No repeat may arrive once the usual handler is back.
                signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.unraisablehook = self._usual_hook
        if self._pressed:
            raise KeyboardInterrupt

    def _on_signal(self, *_: object) -> None:
        is_repeat, self._is_repeat = self._is_repeat, False
        self.acknowledged &= is_repeat
        self._insist()
        # A repeat must not cut short the cleaning up after the first.
        if not (self._ended or self.acknowledged or (is_repeat and sys.exception() is not None)):
            raise KeyboardInterrupt

    def _on_unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            self._insist()
        else:
            self._usual_hook(lost)

    def _insist(self) -> None:
        if not self._pressed:
            self._pressed = True
            start_new_thread(self._repeat, ())  # Thread.start takes locks that the interrupted code may hold.

    def _repeat(self) -> None:
        while True:
            time.sleep(_PAUSE)
            with self._lock:
                if self._ended:
                    return
                self._is_repeat = True
                interrupt_main()
