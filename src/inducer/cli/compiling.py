"""The line that explains a slow first run."""

from contextlib import AbstractContextManager

from inducer.cli import terminal


def announce_compiling() -> AbstractContextManager[object]:
    from inducer._jit import on_compile

    return on_compile(lambda: terminal.notice("Compiling for this machine. This happens once; later runs are faster."))
