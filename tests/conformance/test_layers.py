"""What import-linter cannot see."""

import ast

from tests.support.processes import ROOT

# The words of a loaded manifest through which a write mode or a declared path is reached.
DECLARATIONS = {"mode", "marker", "paging", "idempotency", "clears", "waits", "by_id", "by_ids", "immutable"}


def test_only_the_operations_layer_reads_modes_and_paths():
    readers = {
        path.relative_to(ROOT / "conformance").parts[0]
        for path in (ROOT / "conformance").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in DECLARATIONS
    }

    assert readers == {"operations"}
