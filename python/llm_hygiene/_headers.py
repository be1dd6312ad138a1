"""HTTP headers as lists of byte pairs."""

Headers = list[tuple[bytes, bytes]]

# They describe a body's bytes, and so go when those change.
DIGESTS = (b"etag", b"content-md5", b"content-digest", b"repr-digest", b"digest", b"x-amz-content-sha256")


def header(headers: Headers, name: bytes) -> bytes:
    """The value in lower case, or empty."""
    for key, value in headers:
        if key.lower() == name:
            return value.lower()
    return b""


def is_signed(headers: Headers) -> bool:
    """Whether a signature covers the path and the body."""
    return header(headers, b"authorization").startswith(b"aws4-")


def without(headers: Headers, *names: bytes) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def with_length(headers: Headers, body: bytes) -> Headers:
    """The headers for another body."""
    return [
        *without(headers, b"content-length", b"transfer-encoding", *DIGESTS),
        (b"content-length", b"%d" % len(body)),
    ]
