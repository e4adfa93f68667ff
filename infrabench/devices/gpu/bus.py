"""The protocol between a node's simulated GPU board and its driver.

The driver sends a line of JSON a few times a second, and gets the board's view in return. It can report each
GPU's processes and request resets. Root on the node can send the same messages, but nothing else.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from infrabench.devices.gpu.board import Board

LONGEST_REPORT = 65_536


class Bus:
    def __init__(self, board: Board, changed: Callable[[Board], None] = lambda _: None) -> None:
        """`changed` is called whenever a GPU's list of faults has changed."""
        self._board = board
        self._changed = changed
        self._lock = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[Board]:
        with self._lock:
            before = [list(gpu.faults) for gpu in self._board.gpus]
            try:
                yield self._board
            finally:
                if before != [gpu.faults for gpu in self._board.gpus]:
                    self._changed(self._board)

    def answer(self, line: bytes) -> bytes:
        """Raise `ValueError` if the line is not a valid report."""
        slots = range(len(self._board.gpus))
        try:
            report = json.loads(line)
            users = [{int(pid) for pid in report["users"].get(str(slot), ())} for slot in slots]
            resets, seen = [slot for slot in slots if slot in report["resets"]], int(report["lines_seen"])
        except (TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError(f"not a report: {error}") from None
        with self.held() as board:
            for slot in slots:
                board.used_by(slot, users[slot])
            outcomes = {slot: board.reset(slot) for slot in resets}
            return json.dumps({**board.view(seen), "resets": outcomes}).encode() + b"\n"
