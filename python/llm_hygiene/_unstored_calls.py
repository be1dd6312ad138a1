"""The latest Responses calls that the provider has not stored, to be sent with their results."""

import threading
from collections import OrderedDict
from typing import Any

_MAX_BYTES = 16 << 20


class UnstoredCalls:
    def __init__(self) -> None:
        self._calls: OrderedDict[str, str] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._calls)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnstoredCalls, ()

    def get(self, key: str) -> str | None:
        return self._calls.get(key)

    def add(self, key: str, item: str) -> None:
        with self._lock:
            self._size += len(item) - len(self._calls.pop(key, ""))
            self._calls[key] = item
            while self._size > _MAX_BYTES:
                self._size -= len(self._calls.popitem(last=False)[1])
