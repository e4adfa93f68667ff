"""Runs on a node, at the start of a long-running script: replaces the interpreter's name in `ps`."""

from contextlib import suppress


def set_title(name: str, purpose: str) -> None:
    with suppress(OSError), open("/proc/self/comm", "w") as comm:
        comm.write(name)
    with suppress(OSError), open("/proc/self/stat") as status, open("/proc/self/mem", "r+b", 0) as memory:
        # These are the addresses of the arguments. The title cannot be longer than they were.
        start, end = map(int, status.read().rpartition(")")[2].split()[45:47])
        memory.seek(start)
        memory.write(f"{name}: {purpose}".encode()[: end - start - 1].ljust(end - start, b"\0"))
