"""Text that a server's storage or its replace function may take for an instruction."""

from troth.conformance.cases import significant
from troth.conformance.cases.payloads import Payload
from troth.conformance.checks.amendments import BY_KIND
from troth.conformance.checks.registry import Travel, check
from troth.conformance.checks.state import CREATE, UPDATE, takes_text, unusual_text
from troth.conformance.driver.store import Store


@check(
    "state/significant-text",
    takes_text,
    cases=significant.in_every_text,
    builds_on=(CREATE, UPDATE),
    builds_on_own=BY_KIND,
    travels=Travel.APART,
)
async def significant_text(store: Store, payload: Payload) -> None:
    """Text that means something in JSON, YAML, Markdown, CSV, SQL, a file name or a replacement is refused, or kept
    exactly. Either way, other items still read back.
    """
    await unusual_text(store, payload)
