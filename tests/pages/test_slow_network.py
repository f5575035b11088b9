"""The run with delayed replies does delay them."""

import pytest

from tests.pages.slow_network import DELAY_MS

TIMED = "async () => { const from = Date.now(); await fetch('/static/icon.svg'); return Date.now() - from; }"


@pytest.mark.thorough
@pytest.mark.skipif(not DELAY_MS, reason="for the run with TROTH_TEST_DELAY_MS")
def test_a_request_takes_at_least_the_delay(page, visit):
    visit()
    assert page.evaluate(TIMED) >= DELAY_MS
