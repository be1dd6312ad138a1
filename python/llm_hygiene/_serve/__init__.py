"""`llm-hygiene serve`: a reverse proxy around the exchange.

`config` joins the flags with the file. `processes` starts and stops the workers. In each, `proxy` admits a
request past `guard`, and `relay` carries it through `client` and back. All of it needs the `serve` extra.
"""
