"""`injecting`: `inject` for the requests that a framework makes."""

import json
from collections import OrderedDict
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

from llm_hygiene._headers import Headers, header, is_signed
from llm_hygiene._injection_hook import active
from llm_hygiene._log import log_once
from llm_hygiene.injection.apis import Api, Json, api_named
from llm_hygiene.injection.injector import Injector, Stable, unless_blank
from llm_hygiene.injection.reading import MalformedRequestError, read_messages
from llm_hygiene.injection.stored import fingerprints, load

Volatile = str | Callable[[], str | None] | None

#: How many of a block's latest requests are recognized when they come again.
REMEMBERED_REQUESTS = 256

# Blocks in several threads may be given one ledger. A lock lives as long as they do, and so does the ledger.
_locks: WeakValueDictionary[int, RLock] = WeakValueDictionary()
_locks_guard = RLock()


@contextmanager
def injecting(
    *,
    stable: Stable = None,
    volatile: Volatile = None,
    ledger: MutableMapping[str, Any] | None = None,
    keep_strings: bool = False,
) -> Iterator[None]:
    """Inside this block, every wrapped or filtered client passes its requests through `inject`.

    The block covers its own thread and the tasks that start in it. An inner block replaces an outer one.
    The arguments are those of `inject`, but `volatile` may be a function, which is called for each request.
    """
    for name, text in (("stable", stable), ("volatile", volatile)):
        if not callable(text):
            unless_blank(text, name)
    with _locks_guard:
        lock = RLock() if ledger is None else _locks.setdefault(id(ledger), RLock())
    if ledger is not None:
        with lock:
            load(ledger)  # Here its faults are raised plainly; an SDK would call them a connection error.
    token = active.set(
        _Injection(Injector(stable, ledger, keep_strings, sees_other_requests=True), volatile, lock)
    )
    try:
        yield
    finally:
        active.reset(token)


class _Injection:
    def __init__(self, injector: Injector, volatile: Volatile, lock: RLock) -> None:
        self._injector = injector
        self._volatile = volatile
        self._lock = lock
        #: The volatile text that each request got, so that an SDK's retry of it is the same request.
        self._volatile_of: OrderedDict[int, str | None] = OrderedDict()
        #: The results, so that a request that passes two filters gets its text once.
        self._results: OrderedDict[int, str | None] = OrderedDict()

    def into_body(self, body: bytes, api: str, headers: Headers) -> bytes:
        if is_signed(headers):
            log_once("request passed without injection: its body is already signed")
            return body
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            log_once("request passed without injection: its body is not JSON")
            return body
        is_retry = header(headers, b"x-stainless-retry-count") not in (b"", b"0")
        result = self._into(request, api_named(api), is_retry=is_retry)
        if result == request:
            return body
        # A lone surrogate becomes its JSON escape.
        return json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")

    def into_request(self, request: Json, api: str) -> Json:
        return self._into(request, api_named(api), is_retry=False)

    def _into(self, request: Json, api: Api, *, is_retry: bool) -> Json:
        token = active.set(None)  # `stable` or `volatile` may ask a model itself.
        try:
            key = _key(request, api)
            with self._lock:
                if key in self._results:
                    return request
                is_known, volatile = key in self._volatile_of, self._volatile_of.get(key)
            if not (is_retry and is_known):
                volatile = self._volatile() if callable(self._volatile) else self._volatile
            with self._lock:
                result = self._injector.apply(request, api, volatile)
                _remember(self._volatile_of, key, volatile)
                if (result_key := _key(result, api)) != key:
                    _remember(self._results, result_key, None)
        except MalformedRequestError as error:  # The server may know a shape that we do not.
            log_once(f"request passed without injection: {error}")
            return request
        finally:
            active.reset(token)
        return result


def _key(request: Json, api: Api) -> int:
    return hash(fingerprints(read_messages(request, api)))


def _remember(latest: OrderedDict[int, str | None], key: int, value: str | None) -> None:
    latest[key] = value
    latest.move_to_end(key)
    if len(latest) > REMEMBERED_REQUESTS:
        latest.popitem(last=False)
