"""A server that requests go to: where a caller's path leads on it, and how it is given its key."""

import re
from dataclasses import dataclass, field

from yarl import URL

_VERSION = re.compile(r"/v\d+\w*(?=/|$)")
_OPENAI_PATH = re.compile(r"/(chat/completions|completions|responses|embeddings|models)(?=[/?]|$)")
_ANTHROPIC_PATH = "/v1/messages"
_KEY_HEADERS = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}

CREDENTIAL_HEADERS = ("authorization", "api-key", *_KEY_HEADERS.values())


@dataclass(frozen=True)
class Upstream:
    origin: str
    path: str
    key: str | None = field(repr=False)
    key_header: str | None

    @classmethod
    def parse(cls, text: str, key: str | None = None, key_header: str | None = None) -> "Upstream":
        """Raises `ValueError` with the rest of a sentence that starts with the option's name."""
        try:
            url = URL(text.strip())
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.raw_host:
            raise ValueError("must be an http or https URL, such as http://127.0.0.1:11434")
        if url.raw_user or url.raw_password or url.raw_query_string or url.raw_fragment:
            raise ValueError("must have no user, password or query; name a key with api_key_env")
        # People paste the URL from a curl command too.
        path = re.sub(r"/chat/completions$|/api/chat$|(?<=/v1)/messages$", "", url.raw_path.rstrip("/"))
        return cls(str(url.origin()), path, key, key_header and key_header.lower())

    def __str__(self) -> str:
        return self.origin + self.path

    def url_of(self, target: str) -> str:
        """Where a request's path and query lead. `target` starts with a slash, so it cannot name a host."""
        version = _VERSION.match(target)
        if version and self.path.endswith(version[0]):  # /v1 and /v1/models
            target = target[version.end() :]
        elif self.path.endswith("/v1"):
            if not _OPENAI_PATH.match(target):  # /v1 and /api/chat
                return self.origin + self.path.removesuffix("/v1") + target
        elif _VERSION.search(self.path) and not target.startswith(_ANTHROPIC_PATH):
            target = re.sub(r"^/v1(?=/|$)", "", target)  # /v1beta/openai and /v1/models
        return self.origin + self.path + target

    def base_url(self, api: str) -> str:
        """The base URL that an SDK of this API would be given."""
        return self.url_of("/v1" if api.startswith("openai") else "/").rstrip("/").removesuffix("/v1beta")

    def credentials(self, api: str | None) -> dict[str, str]:
        if self.key is None:
            return {}
        name = self.key_header or _KEY_HEADERS.get(api or "", "authorization")
        return {name: f"Bearer {self.key}" if name == "authorization" else self.key}
