"""Plain values made from a schema."""

import pytest

from troth.contract.documents.patterns import text_matching
from troth.contract.documents.samples import sample


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({}, "sample"),
        ({"pattern": r"\.md$"}, "sample.md"),
        ({"pattern": r"^[A-Z]{3}-\d{2,4}$"}, "AAA-00"),
        ({"pattern": r"^(draft|final)/[^/\s]+\.(md|txt)$"}, "draft/a.md"),
        ({"pattern": "^#[0-9a-f]+$", "minLength": 7, "maxLength": 7}, "#aaaaaa"),
        ({"pattern": "^[\u3041-\u3096]+$"}, "\u3041"),
        ({"pattern": r"^\p{Lu}$"}, "A"),
        ({"format": "date"}, "2026-01-31"),
        ({"type": "integer", "exclusiveMinimum": 4}, 5),
        ({"type": "integer", "minimum": 3, "multipleOf": 5}, 5),
    ],
)
def test_a_sample_is_the_plainest_value_that_fits(schema, value):
    assert sample(schema) == value


def test_a_pattern_that_demands_a_huge_text_gets_none():
    assert text_matching("^(x{99999}){99999}$") is None
