"""The tool that a check is about, with the other tools and the items of its collection."""

from functools import cached_property

from troth.conformance.cases.examples import valid_arguments
from troth.conformance.cases.items import ItemTemplates
from troth.conformance.findings import Undecided
from troth.conformance.model.events import Kind
from troth.conformance.operations.reading import Reader
from troth.conformance.operations.roles import ContractAdapter, Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.values import JsonObject, Location
from troth.contract.format.scenarios import variables_in


class ToolUnderTest:
    """Its properties raise Undecided for what the contract does not give."""

    def __init__(self, adapter: ContractAdapter, tool: ToolAdapter) -> None:
        self.adapter, self.contract, self.tool, self.collection = adapter, adapter.contract, tool, tool.collection

    @cached_property
    def roles(self) -> Roles:
        if not self.collection:
            raise Undecided(f"{self.tool.name} declares no collection", remedy="declare its `writes` or `reads`")
        return Roles(self.adapter, self.collection, self.tool)

    @cached_property
    def items(self) -> ItemTemplates:
        return ItemTemplates(self.roles)

    @property
    def payloads(self) -> list[JsonObject]:
        """Valid arguments for the tool itself, smallest first."""
        return self.items.payloads if self.tool.creates and self.roles.any_creator else valid_arguments(self.tool)

    @property
    def reader(self) -> Reader | None:
        """How the tool itself reads its collection, if it does."""
        return self.tool.readers.get(self.collection.name) if self.collection else None

    @property
    def is_held_to_its_schema(self) -> bool:
        """Otherwise the server may take or refuse any input, as long as what it takes does no damage."""
        return "input" not in self.contract.lenient

    @property
    def batch_size(self) -> int:
        """The most items that the tool itself writes in one call."""
        return self.tool.writer.batch_size if self.tool.writer else 1

    @property
    def upserts(self) -> bool:
        """Whether the tool both creates and replaces, with at most one revision for all items."""
        return self.tool.kind is Kind.UPSERT and self.roles.collection.revision_per != "item"

    @property
    def has_collection_revision(self) -> bool:
        """Whether it is also guarded by that revision, and both it and a read give it."""
        return self.upserts and self.tool.gives_revision and self.roles.revision_source is not None

    @cached_property
    def variables(self) -> set[str]:
        """Those of the set-up that calls about this collection use."""
        others = (self.roles.any_creator, self.roles.updater, self.roles.any_finder) if self.collection else ()
        return variables_in([list(each.pins(self.collection).values()) for each in (self.tool, *others) if each])

    def is_fixed(self, place: Location, arguments: JsonObject) -> bool:
        """Whether the suite puts a value of its own at, inside or around this place when it sends the arguments."""
        fixed = [*self.tool.pins(self.collection), *(self.tool.id_places(arguments) * self.tool.needs_stored_items)]
        return bool(place) and any(each[: len(place)] == place[: len(each)] for each in fixed)
