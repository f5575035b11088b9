"""Tests that run briefly for every change, and at length under `make test-all`."""

import pytest


def short_and_long(name, short, long):
    """A mark that gives a test each value of the parameter, the long one only under `make test-all`."""
    return pytest.mark.parametrize(name, [short, pytest.param(long, marks=pytest.mark.thorough)])
