"""What both transports do to requests and responses."""

import ada_url
import httpx2


def normal_url(url: httpx2.URL) -> httpx2.URL:
    """A guard sees the URL as a WHATWG parser writes it, so that is the form to sign and send."""
    return httpx2.URL(ada_url.URL(str(url)).href)


def decoded_headers(response: httpx2.Response) -> list[tuple[bytes, bytes]]:
    """The fields to pass on with a body whose content coding has been undone."""
    dropped = (b"content-length", b"content-encoding", b"transfer-encoding")
    return [(name, value) for name, value in response.headers.raw if name.lower() not in dropped]
