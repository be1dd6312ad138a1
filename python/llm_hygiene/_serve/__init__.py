"""`llm-hygiene serve`: a reverse proxy around the exchange.

`command` reads the flags, and `config` joins them with the file. `processes` starts and stops the workers. In
each, `proxy` admits a request past `guard`, and `relay` carries it through `client` and back. Only `command`
is loaded with the other commands, so only it must do without the `serve` extra.
"""
