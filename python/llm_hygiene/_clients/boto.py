"""boto3's `converse` and `converse_stream`. Each attempt is a call of its own, so botocore signs it."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .._dict_exchange import Event, ServerError
from .._injection_hook import injected_request
from .._log import log_unfiltered
from .._options import Settings
from ..wire import DeadTurnError
from .decoded import Call, open_exchange, refuse_other_servers

_WHOLE, _STREAM = "Converse", "ConverseStream"


def filtered(client: Any, settings: Settings) -> object:
    if inspect.iscoroutinefunction(type(client)._make_api_call):
        raise TypeError("llm_hygiene.wrap cannot filter aiobotocore's clients, only boto3's")
    refuse_other_servers(settings, "boto3")
    client._make_api_call = functools.partial(_make_api_call, client, settings)
    return client


def _make_api_call(client: Any, settings: Settings, operation: str, params: Event) -> Any:
    if operation.startswith("InvokeModel"):
        log_unfiltered("of boto3's calls, only converse and converse_stream are read")
    exchange = None
    if operation in (_WHOLE, _STREAM):
        exchange = open_exchange(
            settings, "bedrock", injected_request(params, "bedrock"), operation == _STREAM
        )
    if exchange is None:
        return type(client)._make_api_call(client, operation, params)
    call = _Converse(client, operation)
    response = call.respond(exchange)
    return call.response | {"stream": _EventStream(response, call)} if call.streams else response


class _Converse(Call):
    def __init__(self, client: Any, operation: str) -> None:
        super().__init__(operation == _STREAM)
        self._client = client
        self._operation = operation
        self._errors = sys.modules["botocore.exceptions"]
        # A stream that breaks off raises urllib3's errors.
        broken = sys.modules["urllib3.exceptions"].HTTPError
        self.sdk_errors = self._errors.ClientError, self._errors.BotoCoreError, broken
        self.response: Event = {}

    def send(self, request: Event, attempt: int) -> Any:
        self.response = type(self._client)._make_api_call(self._client, self._operation, request)
        return self.response["stream"] if self.streams else self.response

    def error_body(self, error: Any) -> Mapping[str, Any] | None:
        if not isinstance(error, self._errors.ClientError):
            return None
        reported = error.response.get("Error", {})
        body = {"message": reported.get("Message", "")}
        return {reported.get("Code"): body} if isinstance(error, self._errors.EventStreamError) else body

    def sdk_error(self, error: DeadTurnError | ServerError) -> Exception:
        code = "modelStreamErrorException" if self.streams else "ModelErrorException"
        body: Event = error.body if isinstance(error, ServerError) else {"message": str(error)}
        if self.streams and len(body) == 1 and isinstance(next(iter(body.values())), dict):
            [(code, body)] = body.items()
        metadata = self.response.get("ResponseMetadata", {}) | {"HTTPStatusCode": 424}
        response = {"Error": {"Code": code, "Message": body.get("message", "")}, "ResponseMetadata": metadata}
        kind = self._errors.EventStreamError if self.streams else self._client.exceptions.from_code(code)
        return kind(response, self._operation)  # type: ignore[no-any-return]


class _EventStream:
    """Stands for botocore's, which can be left and iterated again."""

    def __init__(self, events: Iterator[Event], call: _Converse) -> None:
        self._events = events
        self._call = call

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def close(self) -> None:
        if stream := self._call.response.get("stream"):
            stream.close()
