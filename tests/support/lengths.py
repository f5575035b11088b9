"""Tests that run briefly for every change, and at length under `make test-all`."""

import pytest


def short_and_long(name, short, long):
    """A mark that gives a test each value of the parameter, the long one only under `make test-all`."""
    return pytest.mark.parametrize(name, [short, pytest.param(long, marks=pytest.mark.thorough)])


def sampled(values, sample):
    """The values of a parameter, of which those outside the sample run only under `make test-all`."""
    assert set(sample) <= set(values)
    return [each if each in sample else pytest.param(each, marks=pytest.mark.thorough) for each in values]
