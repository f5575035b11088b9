import pytest

from tests.support.programs import require


@pytest.fixture(autouse=True)
def _bubblewrap():
    require("bwrap", "apt install bubblewrap")
