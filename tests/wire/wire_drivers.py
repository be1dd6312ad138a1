"""Short ways to run `llm_hygiene.wire` on the responses of `wire_apis`."""

from wire_apis import payloads

from llm_hygiene import wire


def new_filter(api, fields=None, **options):
    return wire.StreamFilter(api.request(**fields or {}), api=api.name, **options)


def filtered(api, chunks, fields=None, **options):
    sse = new_filter(api, fields, **options)
    return b"".join(map(sse.feed, chunks)) + sse.finish()


def cleaned(api, response, fields=None, **options):
    return wire.clean_response(api.request(**fields or {}), response, api=api.name, **options)


def streamed_text(api, stream):
    return "".join(map(api.delta_text, payloads(stream)))


def respond(api, streamed, text, fields=None, options=None, **response):
    """What the SDK sees of a response with this text, after filtering."""
    if streamed:
        return api.parse(filtered(api, api.stream(text, **response), fields, **options or {}))
    return api.parse(cleaned(api, api.whole(text, **response), fields, **options or {}))
