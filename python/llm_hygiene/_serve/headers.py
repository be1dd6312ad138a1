"""Which headers pass, and their two forms: aiohttp's and the exchange's."""

from collections.abc import Iterable, Mapping

from multidict import CIMultiDict, CIMultiDictProxy

# aiohttp's own limit of 8 KB is too little for some tokens and cookies.
MAX_HEADER_BYTES = 1 << 16
_OF_ONE_CONNECTION = (
    *("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"),
    *("host", "expect", "proxy-authenticate", "proxy-authorization"),
)


def end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    """The headers that a proxy passes on."""
    passed = headers.copy()
    named = (name.strip() for value in headers.getall("connection", ()) for name in value.split(","))
    for name in (*_OF_ONE_CONNECTION, *named):
        passed.popall(name, None)
    return passed


def encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("utf-8", "surrogateescape")) for name, value in headers.items()]


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> CIMultiDict[str]:
    return CIMultiDict((name.decode(), value.decode("utf-8", "surrogateescape")) for name, value in headers)
