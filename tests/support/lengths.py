"""Which cases of a test are left to CI (`slow`), or to `make test-all` (`thorough`)."""

import pytest


def slow(*values, **naming):
    return pytest.param(*values, marks=pytest.mark.slow, **naming)


def thorough(*values, **naming):
    return pytest.param(*values, marks=pytest.mark.thorough, **naming)


def short_and_long(name, short, long):
    """A mark that gives a test each value of the parameter, the long one only under `make test-all`."""
    return pytest.mark.parametrize(name, [short, thorough(long)])


def sampled(values, sample, in_ci=()):
    """The values of a parameter. Outside the sample, those `in_ci` are slow and the rest are thorough."""
    assert {*sample, *in_ci} <= set(values)
    return [each if each in sample else slow(each) if each in in_ci else thorough(each) for each in values]
