"""Keeps only the start and the end of a stream, so that memory use is limited."""


class Excerpt:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._half = limit // 2
        self._head = b""
        self._tail = b""

    def add(self, block: bytes) -> None:
        self.size += len(block)
        free = self._half - len(self._head)
        self._head += block[:free]
        if len(block) > free:
            self._tail = (self._tail + block[free:][-self._half :])[-self._half :]

    def text(self) -> str:
        """Bytes that are not UTF-8 become replacement characters."""
        left_out = self.size - len(self._head) - len(self._tail)
        middle = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return (self._head + middle + self._tail).decode(errors="replace")
