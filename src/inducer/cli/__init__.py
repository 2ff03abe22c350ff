"""The `inducer` command: arguments, printing and exit codes.

Commands import what they need when they run, so that `--help` and `inspect` never wait for scikit-learn or Numba.
"""

import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from inducer.cli.interrupts import InsistentInterrupts
from inducer.errors import InputError

BAD_INPUT, CLOSED_PIPE, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Not every terminal can show every label.
    owns_process = arguments is None
    try:
        with InsistentInterrupts():
            status = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        if owns_process:  # A thread that is compiling must not hold it up.
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(INTERRUPTED)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains as it flushes at exit.
        return CLOSED_PIPE
    if owns_process:
        gc.freeze()  # Or Python searches every object for garbage as it exits.
    return status


def _run(arguments: list[str]) -> int:
    from typer import TyperException

    from inducer.cli import terminal
    from inducer.cli.app import app

    try:
        with _passing_on(terminal.notice):
            return app(arguments or ["--help"], prog_name="inducer", standalone_mode=False, obj=arguments) or 0
    except InputError as error:
        terminal.error(str(error))
    except TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "inducer")
        terminal.error(f"{error.format_message()} See `{command} --help`.")
    except MemoryError:
        terminal.error("There is not enough memory. Use fewer rows or columns (--ignore), or a smaller model.")
    except BrokenPipeError:
        raise
    except OSError as error:
        terminal.error(f"{error.filename or 'The output'}: {error.strerror or error}. Fix that or use another path.")
    return BAD_INPUT


@contextmanager
def _passing_on(notice: Callable[[str], None]) -> Iterator[None]:
    """Warnings, and what the library logs."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notice(record.getMessage())

    logger, handler = logging.getLogger("inducer"), Handler()
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notice(str(message))
            yield
    finally:
        logger.removeHandler(handler)
