"""The middleware's `routes`: which of an app's paths are a model's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import get_args

from ._endpoints import Endpoint, endpoint_of
from ._options import Api

Routes = Iterable[str] | Mapping[str, Api]

_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


class RouteTable:
    def __init__(self, routes: Routes | None) -> None:
        if routes is not None and (isinstance(routes, str | bytes) or not isinstance(routes, Iterable)):
            raise TypeError(f"routes must be a list of paths, or a dict of paths to APIs, not {routes!r}")
        self._routes = None
        if routes is not None:
            apis = routes if isinstance(routes, Mapping) else dict.fromkeys(routes)
            self._routes = [_read(path, api) for path, api in apis.items()]

    def endpoint(self, method: str, path: str, root_path: str) -> Endpoint | None:
        known = endpoint_of(method, path)
        if self._routes is None or method != "POST":
            return known
        for pattern, api in self._routes:
            if pattern.fullmatch(path) or pattern.fullmatch(path.removeprefix(root_path)):
                return known if known and known.api == api else Endpoint(api)
        return None


def _read(path: object, api: Api | None) -> tuple[re.Pattern[str], Api]:
    if not isinstance(path, str) or not path.startswith("/"):
        raise ValueError(f"a route must be a path that starts with a slash, not {path!r}")
    if api is None:
        if (known := endpoint_of("POST", _PLACEHOLDER.sub("x", path))) is None:
            raise ValueError(f"the API of {path!r} is unknown: write routes={{{path!r}: 'openai-chat'}}")
        api = known.api
    if api not in get_args(Api):
        raise ValueError(f"the API of {path!r} must be one of {', '.join(get_args(Api))}, not {api!r}")
    return re.compile("[^/]+".join(map(re.escape, _PLACEHOLDER.split(path.rstrip("/")))) + "/?"), api
