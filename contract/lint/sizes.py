"""Schemas so large that the suite leaves out a part of them."""

from collections.abc import Iterator

from troth.contract.documents.samples import MOST_VALUES, has_cut_samples
from troth.contract.format.manifest import Contract
from troth.contract.lint.findings import MANIFEST, Note


def unsampled_arguments(contract: Contract) -> Iterator[Note]:
    """An example is never cut, so it leaves the choice of fields to the contract's author."""
    with_example = {each.tool for each in contract.examples if each.valid and each.part == "arguments"}
    for tool in contract.tools.values():
        if tool.effect != "external" and tool.name not in with_example and has_cut_samples(tool.input.document):
            yield Note(
                "unexercised",
                (MANIFEST, ("tools", tool.name, "input")),
                f"full arguments for {tool.name} hold over {MOST_VALUES:,} values, the most that the suite makes up",
                "add a valid example with the fields that matter, or make the schema smaller",
            )
