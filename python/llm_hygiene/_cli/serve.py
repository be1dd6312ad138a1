"""`llm-hygiene serve`. Each flag has the name of a key in the file, and is `None` unless given."""

from __future__ import annotations

import argparse
import sys
from importlib.util import find_spec

from llm_hygiene._cli.files import InputError

_NEEDED = ["aiohttp", "prometheus_client", "tomllib" if sys.version_info >= (3, 11) else "tomli"]
_NEEDED += ["uvloop"] * (sys.platform != "win32")


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "serve",
        help="run a proxy that filters a model server's responses for any client",
        description="Run a reverse proxy that filters a model server's responses, and relays all else.",
        epilog="example: llm-hygiene serve http://127.0.0.1:11434",
    )
    parser.set_defaults(run=run)
    flag = parser.add_argument
    flag("upstream", nargs="?", metavar="UPSTREAM_URL", help="the model server, with or without /v1")
    flag("--config", metavar="FILE", help="a TOML file with these options, fallbacks, models and dialects")

    flag = parser.add_argument_group("listening").add_argument
    flag("--host", help="the address to listen on (default: 127.0.0.1)")
    flag("--port", type=int, help="the port to listen on, or 0 for any free one (default: 8484)")
    flag("--workers", type=int, metavar="N", help="the number of processes (default: 1)")
    flag("--timeout", type=float, metavar="SECONDS", help="give up on a silent peer (default: 600)")
    flag("--grace", type=float, metavar="SECONDS", help="time for open streams after SIGTERM (default: 600)")

    flag = parser.add_argument_group("access").add_argument
    flag("--api-key-env", metavar="VARIABLE", help="send the key in this variable, in place of the caller's")
    flag("--token-env", metavar="VARIABLE", help="callers must give the token in this variable as their key")
    flag(
        "--allow-host",
        dest="allowed_hosts",
        action="append",
        metavar="NAME",
        help="accept this name in Host too, such as host.docker.internal; may be repeated",
    )

    flag = parser.add_argument_group("filtering").add_argument
    flag(
        "--shadow",
        "--observe-only",
        dest="observe_only",
        action="store_const",
        const=True,
        help="log and count what would be done, and change nothing",
    )
    flag("--retries", type=int, metavar="N", help="ask again after a call that cannot be run (default: 1)")
    flag("--retry-empty", action="store_const", const=True, help="ask again after an empty answer too")
    flag(
        "--fallback-model",
        dest="fallbacks",
        action="append",
        metavar="MODEL",
        help="a model to ask when the retries are spent; may be repeated",
    )
    flag("--hold", choices=["payload", "turn"], help="turn: send nothing until the response is complete")
    flag("--no-repair", dest="repair", action="store_const", const=False, help="do not mend native calls")
    flag("--reasoning", choices=["split", "keep"], help="keep: leave think tags in the text")
    flag("--reasoning-field", metavar="NAME", help="the Chat field that think text moves to")
    flag("--starts-in-reasoning", action="store_const", const=True, help="the prompt opens the think tag")


def run(args: argparse.Namespace) -> int:
    if not all(map(find_spec, _NEEDED)):
        raise InputError("serve needs its extra: pip install 'llm-hygiene-rs[serve]'")
    from llm_hygiene._serve import config, processes, schema

    flags = {key: value for key, value in vars(args).items() if key in schema.TOP and value is not None}
    try:
        return processes.serve(config.load(args.config, flags))
    except schema.ConfigError as error:
        raise InputError(str(error)) from error
