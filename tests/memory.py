"""A cap on the memory of a process that a test has started."""

import sys
from pathlib import Path


def cap_memory(more_bytes):
    """Allow only this much address space beyond what the process has. Only Linux enforces it."""
    if sys.platform == "linux":
        import resource

        held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + more_bytes, resource.getrlimit(resource.RLIMIT_AS)[1]))
