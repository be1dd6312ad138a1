"""Joins the flags, the TOML file and the environment into one checked `Config`.

A flag overrides the top of the file, and a model's table overrides both.
"""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from llm_hygiene._native import Dialect
from llm_hygiene._options import Fallback, OnTurn, Settings
from llm_hygiene._serve import schema
from llm_hygiene._serve.schema import ConfigError
from llm_hygiene._serve.upstream import Upstream

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOKEN_VARIABLE = "LLM_HYGIENE_TOKEN"

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Policy:
    """How a model's responses are filtered: the library's options, and each fallback with its server."""

    options: Table
    fallbacks: tuple[tuple[str, Upstream | None], ...] = ()

    def settings(self, api: str, on_turn: OnTurn) -> Settings:
        fallbacks = [
            Fallback(model, server.base_url(api), server.credentials(api)) if server else model
            for model, server in self.fallbacks
        ]
        return Settings({**self.options, "fallback_models": fallbacks, "on_turn": on_turn})


@dataclass(frozen=True)
class Config:
    upstream: Upstream
    policy: Policy
    models: Mapping[str, Policy]
    token: str | None = field(repr=False)
    allowed_hosts: frozenset[str]
    host: str = "127.0.0.1"
    port: int = 8484
    workers: int = 1
    timeout: float = 600
    grace: float = 600
    max_request_bytes: int = 64 << 20

    @property
    def servers(self) -> list[Upstream]:
        policies = [self.policy, *self.models.values()]
        return [self.upstream, *(server for policy in policies for _, server in policy.fallbacks if server)]

    @property
    def holds_keys(self) -> bool:
        return any(server.key for server in self.servers)

    def policy_of(self, model: str | None) -> Policy:
        """That of the table with this very name, or else of the first whose pattern matches."""
        if model is None:
            return self.policy
        matches = (policy for pattern, policy in self.models.items() if fnmatchcase(model, pattern))
        return self.models.get(model) or next(matches, self.policy)


def load(path: str | None, flags: Table) -> Config:
    file, in_file = _read(path) if path else {}, f"{path}: "
    schema.check(file, schema.TOP, in_file)
    schema.check(flags, schema.TOP, "")
    top = {**file, **flags}
    if "upstream" not in top:
        raise ConfigError("upstream is missing: give a URL, as in `llm-hygiene serve http://127.0.0.1:11434`")

    def where(key: str) -> str:
        return in_file if key in file and key not in flags else ""

    key = _secret(top, "api_key_env", where("api_key_env"))
    upstream = _server(top, "upstream", where("upstream"), key)
    policy = _policy(Policy({"retries": 1}), file, in_file, upstream)
    policy = _policy(policy, flags, "", upstream)
    models = {}
    for name, table in file.get("models", {}).items():
        at = f"{in_file}models.{schema.quoted(name)}"
        if not isinstance(table, dict):
            raise ConfigError(f'{at} must be a table, as [models."name"] makes')
        if any(isinstance(value, dict) for key, value in table.items() if key not in schema.MODEL):
            raise ConfigError(f'{at} holds a table: quote a name with a dot, as in [models."qwen2.5"]')
        schema.check(table, schema.MODEL, f"{at}.")
        models[name] = _policy(policy, table, f"{at}.", upstream)
    if os.environ.get(TOKEN_VARIABLE):
        top.setdefault("token_env", TOKEN_VARIABLE)
    return Config(
        upstream,
        policy,
        models,
        _secret(top, "token_env", where("token_env")),
        frozenset(name.lower() for name in top.get("allowed_hosts", ())),
        **{key: top[key] for key in schema.PROCESS if key in top},
    )


def _read(path: str) -> Table:
    try:
        data = Path(path).read_bytes()
        return tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error


def _secret(table: Table, key: str, where: str) -> str | None:
    if key not in table:
        return None
    variable = table[key]
    secret = os.environ.get(variable, "").strip()
    # Some keys, such as Groq's, would pass for a name but for their small letters.
    named = variable if variable.isupper() else "a variable"
    if not secret:
        raise ConfigError(f"{where}{key} names {named}, which is not set in the environment")
    if not (secret.isascii() and secret.isprintable()):
        raise ConfigError(f"{where}{key} names {named}, whose value cannot stand in a header")
    return secret


def _server(table: Table, url_key: str, where: str, key: str | None) -> Upstream:
    try:
        return Upstream.parse(table[url_key], key, table.get("api_key_header"))
    except ValueError as error:
        raise ConfigError(f"{where}{url_key} {error}") from error


def _policy(base: Policy, table: Table, where: str, upstream: Upstream) -> Policy:
    """`base`, with what the table sets. Its dialects are added, and its fallbacks replace."""
    options = dict(base.options)
    for key, value in table.items():
        if key not in schema.MODEL or key == "fallbacks":
            continue
        if key == "dialects":
            added = [_dialect(row, f"{where}dialects[{at}].") for at, row in enumerate(value)]
            value = [*options.get(key, ()), *added]
        try:
            Settings({key: value})
        except (TypeError, ValueError) as error:
            raise ConfigError(f"{where}{key}: {error}") from error
        options[key] = value
    if "fallbacks" not in table:
        return replace(base, options=options)
    rows = enumerate(table["fallbacks"])
    return Policy(options, tuple(_fallback(row, f"{where}fallbacks[{at}].", upstream) for at, row in rows))


def _dialect(row: Table, where: str) -> Dialect:
    schema.check(row, schema.DIALECT, where, "name", "sample")
    try:
        return Dialect(row["name"], row["sample"])
    except ValueError as error:
        raise ConfigError(f"{where.removesuffix('.')}: {error}") from error


def _fallback(row: Table | str, where: str, upstream: Upstream) -> tuple[str, Upstream | None]:
    table = {"model": row} if isinstance(row, str) else row
    schema.check(table, schema.FALLBACK, where, "model")
    key = _secret(table, "api_key_env", where)
    if key is None and "url" not in table:
        return table["model"], None
    return table["model"], _server({"url": str(upstream), **table}, "url", where, key)
