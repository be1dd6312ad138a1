"""Who may use the proxy, and which credentials go on to the upstream."""

import hmac
import re
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from aiohttp import web
from multidict import CIMultiDict

from llm_hygiene._serve.config import Config
from llm_hygiene._serve.upstream import CREDENTIAL_HEADERS

TOKEN_HEADER = "x-hygiene-token"
_PARENT_SEGMENT = re.compile(r"[/\\]\.\.([/\\;]|$)")
_KEY_IN_QUERY = re.compile(r"(?<=[?&])key=[^&]*(&|$)")


class Refusal(NamedTuple):
    """An error response of the proxy's own."""

    status: int
    code: str
    message: str


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Guard:
    def __init__(self, config: Config, on_loopback: bool) -> None:
        self._names = config.allowed_hosts | {config.host.lower()}
        self._checks_host = on_loopback
        # Any web page can post to loopback. Without keys, the upstream's own rule on origins is enough.
        self._checks_origin = config.holds_keys and config.token is None
        self._token = config.token and config.token.encode()
        self._upstream = config.upstream

    def refusal(self, request: web.BaseRequest, *, is_public: bool) -> Refusal | None:
        """`is_public` waives the token."""
        headers, target = request.headers, request.raw_path
        if not target.startswith("/") or _PARENT_SEGMENT.search(unquote(target.partition("?")[0])):
            return Refusal(400, "bad_path", "the request must name a path, with no host and no `..`")
        if self._checks_host and not self._is_ours("//" + headers.get("host", "localhost")):
            return Refusal(403, "foreign_host", "this Host is not the proxy's; accept it with --allow-host")
        origin = headers.get("origin", "")
        if self._checks_origin and origin.startswith(("http", "null")) and not self._is_ours(origin):
            return Refusal(403, "foreign_origin", "this web page may not use the keys; see --allow-host")
        if self._token and not is_public:
            offered = (headers.get(name, "") for name in (TOKEN_HEADER, *CREDENTIAL_HEADERS))
            if not any(map(self._is_token, offered)):
                return Refusal(401, "invalid_token", "give the proxy's token as the API key")
        return None

    def swap_credentials(self, headers: CIMultiDict[str], target: str, api: str | None) -> str:
        """Takes the token out of `headers` and puts in the upstream's key. Returns the target to ask for."""
        headers.popall(TOKEN_HEADER, None)
        for name in CREDENTIAL_HEADERS:
            if self._upstream.key or any(map(self._is_token, headers.getall(name, ()))):
                headers.popall(name, None)
        if self._upstream.key is None:
            return target
        headers.update(self._upstream.credentials(api))
        return _KEY_IN_QUERY.sub("", target).rstrip("?&")

    def _is_ours(self, url: str) -> bool:
        try:
            host = urlsplit(url).hostname or ""
        except ValueError:
            return False
        return host in self._names or is_loopback(host)

    def _is_token(self, value: str) -> bool:
        if not self._token:
            return False
        offered = value[7:] if value[:7].lower() == "bearer " else value
        return hmac.compare_digest(offered.strip().encode("utf-8", "replace"), self._token)
