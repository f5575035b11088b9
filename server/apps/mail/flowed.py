"""Text in format=flowed (RFC 3676), with the lines that its sender's program wrapped put together again."""

_SIGNATURE = "-- "


def unflowed(text: str, *, added_spaces: bool) -> str:
    """A line that ends in a space runs on, if the next is quoted as deeply. With `added_spaces`, that space goes."""
    paragraphs: list[list[str]] = []
    open_at_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_at_depth or words == _SIGNATURE:
            paragraphs.append([">" * depth + " " if depth else ""])
        open_at_depth = depth if words.endswith(" ") and words != _SIGNATURE else None
        paragraphs[-1].append(words[:-1] if added_spaces and open_at_depth is not None else words)
    return "\n".join(map("".join, paragraphs))
