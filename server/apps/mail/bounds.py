"""Cut a stranger's text before a parser would take too long over it."""

import re
from itertools import islice
from typing import AnyStr


def before(data: AnyStr, pattern: AnyStr, most: int) -> AnyStr:
    """As much as holds no more matches than that."""
    excess = next(islice(re.finditer(pattern, data), most, None), None)
    return data[: excess.start()] if excess else data
