"""Messages for a mailbox, and arguments for a reply."""

from tests.support.activities import fresh

SEARCH, READ, REPLY = "gmail_search", "gmail_read_thread", "gmail_reply"


def letter(name, body="Is Sunday fine?", *, after=(), **headers):
    """Its id is `<name@test>`, and `after` names its ancestors. Values go in raw, and None leaves a header out."""
    ancestors = [f"<{each}@test>" for each in after]
    usual = {
        "From": "Ann <ann@example.org>",
        "To": "olive@example.org",
        "Subject": name,
        "Message_ID": f"<{name}@test>",
        "In_Reply_To": "".join(ancestors[-1:]) or None,
        "References": " ".join(ancestors) or None,
        "MIME_Version": "1.0",
        "Content_Type": "text/plain; charset=utf-8",
    }
    given = {key.replace("_", "-"): value for key, value in (usual | headers).items() if value is not None}
    return b"".join(b"%s: %s\r\n" % (key.encode(), _raw(value)) for key, value in given.items()) + b"\r\n" + _raw(body)


def multipart(kind, *parts):
    """The arguments of `letter` or `part`, for a body that has these parts."""
    boundary = fresh().encode()
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, each) for each in parts) + b"--%s--\r\n" % boundary
    return {"body": body, "Content_Type": f'multipart/{kind}; boundary="{boundary.decode()}"'}


def part(body, Content_Type="text/plain; charset=utf-8", **headers):  # noqa: N803
    headers |= {"Content_Type": Content_Type}
    head = b"".join(b"%s: %s\r\n" % (key.replace("_", "-").encode(), _raw(value)) for key, value in headers.items())
    return head + b"\r\n" + _raw(body)


def in_threads(count):
    """An inbox in which every thread has two messages."""
    return [letter(f"m{n:05}", "Some words. " * 40, after=[f"m{n - 1:05}"] if n % 2 else []) for n in range(count)]


def answer(**changes):
    to = "Ann <ann@example.org>"
    return {"requestId": fresh(), "action": "send", "to": to, "subject": "Re: Sunday", "body": "Yes."} | changes


def _raw(value):
    return value if isinstance(value, bytes) else value.encode()
