"""Schemathesis against a real server, from the document that it serves."""

import json
from collections import Counter
from functools import partial

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    negative_data_rejection,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.activities import fresh, reply
from tests.support.lengths import short_and_long
from tests.support.oauth import new_grant
from tests.support.owner import new_token, waiting_for
from tests.support.post import SEND, contracts_of, letter
from tests.support.processes import serving
from tests.support.stores import usually_on
from tests.support.wire import Api, http
from troth.contract import load, validate
from troth.contract.documents.values import replaced, value_at
from troth.contract.export.openapi import ACTIONS_PATH
from troth.contract.format.loader import bundled_names
from troth.contract.format.scenarios import substituted

CONTRACTS = [load(name) for name in bundled_names()]
TOOLS = {name: (contract, tool) for contract in CONTRACTS for name, tool in contract.tools.items()}
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
    negative_data_rejection,
]
few_or_many = short_and_long("cases", 10, 60)
# The engine that refuses more: NUL, long keys, numbers out of range.
pytestmark = usually_on("postgresql")


@pytest.fixture(scope="module")
def fuzzed(new_db, full_flags):
    with serving(new_db(), *full_flags) as running:
        yield running
        assert "level=error" not in running.log


@pytest.fixture(scope="module")
def as_owner(fuzzed):
    return {"Authorization": f"Bearer {new_token(fuzzed.db, 'ui')}"}


@pytest.fixture(scope="module")
def document(fuzzed):
    loaded = schemathesis.openapi.from_url(f"{fuzzed.url}/openapi.json")
    # Data that breaks a length may be over the byte limit too, which is refused first. A 5xx is no refusal.
    loaded.config.checks.negative_data_rejection.expected_statuses = ["400", "413", "415"]
    # A case without the token is denied before its body is judged. Who may call has tests of its own.
    loaded.config.generation.update(with_security_parameters=False)
    return loaded


def waiting_call(served):
    with http(served.url) as client:
        Api(client).call(SEND, asked := letter())
    return waiting_for(served.db, asked)[0]["id"]


def stored_reply(served):
    with http(served.url) as client:
        return Api(client).publish(reply())["activityIds"][0]


# Where an example will not do: no tool declares that it makes approvals, and only a reply takes every override.
BY_HAND = {"approvals": waiting_call, "activities": stored_reply, "grants": lambda served: new_grant(served.db)}


def set_up(api, contract):
    variables = {name: fresh() for name in contract.setup.fresh}
    for step in contract.setup.steps:
        result = api.call(step.tool, substituted(step.arguments, variables))
        assert contract.errors.code.get(result) is None, result
        variables |= {name: query.values(result)[0] for name, query in step.capture.items()}
    return variables


def stored_id(served, api, contract, variables, collection):
    """Of a new item, made from one of the contract's examples."""
    if collection.name in BY_HAND:
        return BY_HAND[collection.name](served)
    valid = (each for each in contract.examples if each.valid and each.part == "arguments")
    example, tool = next(
        (each, tool)
        for each in valid
        if (tool := contract.tools[each.tool]).writes and tool.writes.collection is collection and tool.writes.creates
    )
    place = tool.writes.items.location(0) + tool.writes.id.location
    arguments = example.payload if collection.marker else replaced(example.payload, place, fresh())
    result = api.call(tool.name, arguments := repaired(served, api, contract, variables, tool, arguments))
    assert contract.errors.code.get(result) is None, result
    return tool.writes.ids.values(result)[0] if collection.marker else value_at(arguments, place)


def current_revision(api, contract, collection):
    return next(
        reads.revision.get(api.call(tool.name, {}))
        for tool in contract.tools.values()
        for reads in tool.reads
        if reads.collection is collection and reads.revision
    )


def made_unique(document, queries):
    for query in queries:
        seen = set()
        for location, value in list(query.find(document)):
            if value in seen:
                document = replaced(document, location, fresh())
            seen.add(value)
    return document


def repaired_item(collection, item):
    """The item with its references resolved, or None where it holds nothing to refer to."""
    item = made_unique(item, collection.unique)
    for reference in collection.references:
        for location, _ in list(reference.source.find(item)):
            if not (targets := reference.target.values(item)):
                return None
            item = replaced(item, location, targets[0])
    return item


def repaired(served, api, contract, variables, tool, arguments):
    """Generated data fits the schema, but almost never the rules that are declared beside it."""
    stored = partial(stored_id, served, api, contract, variables)
    for field in tool.scenario_only:
        arguments = field.without(arguments)
    for field, value in tool.pinned:
        arguments = field.put(arguments, substituted(value, variables))
    for reads in tool.reads:
        if reads.if_missing:
            arguments = reads.by_id.put(arguments, stored(reads.collection))
    for name, field in tool.parents.items():
        arguments = field.put(arguments, variables[contract.collections[name].parent.variable])
    if tool.waits:
        # Something to deliver, so that it answers at once.
        stored(tool.reads[0].collection)
    if tool.paging and tool.paging.next and tool.paging.cursor.get(arguments):
        arguments = tool.paging.cursor.put(arguments, "")
    if (writes := tool.writes) and writes.mode != "replace" and not (writes.creates and writes.collection.marker):
        item_id = fresh() if writes.creates else stored(writes.collection)
        arguments = replaced(arguments, writes.items.location(0) + writes.id.location, item_id)
    if tool.idempotency:
        arguments = tool.idempotency.key.put(arguments, fresh())
    if tool.revision:
        arguments = tool.revision.expected.put(arguments, current_revision(api, contract, tool.writes.collection))
    if tool.writes:
        items = [repaired_item(tool.writes.collection, each) for each in tool.writes.items.get(arguments)]
        if any(items):
            arguments = tool.writes.items.put(arguments, list(filter(None, items)))
    return made_unique(arguments, tool.unique)


def fuzz(operation, mode, attempt, cases):
    # No shrinking: the store has moved on by the time that a case is tried again.
    @settings(max_examples=cases, phases=[Phase.generate])
    @given(operation.as_strategy(mode))
    def each(case):
        attempt(case)

    each()


def test_the_document_has_one_operation_for_each_tool(document, full_flags):
    document.validate()
    # The last contract is served only so that there are calls to approve.
    names = [*TOOLS, *contracts_of(full_flags)[-1].tools]
    assert [each.ok().label for each in document.get_all_operations()] == [f"POST {ACTIONS_PATH}/{n}" for n in names]


@few_or_many
@pytest.mark.parametrize("name", TOOLS)
def test_valid_data_reaches_success_and_every_response_is_within_the_contract(fuzzed, document, as_owner, name, cases):
    contract, tool = TOOLS[name]
    outcomes = Counter()

    def send(case):
        response = case.call_and_validate(headers=as_owner, checks=CHECKS)
        outcomes[code := contract.errors.code.get(response.json())] += 1
        return code

    def attempt(case):
        if not isinstance(case.body, dict):
            send(case)
            return
        generated = case.body
        case.body = repaired(fuzzed, Api(client), contract, variables, tool, generated)
        # What the server may still refuse depends on what it has stored.
        assert (send(case) == contract.errors.invalid) == (
            validate(contract, name, case.body).code == contract.errors.invalid
        )
        # Earlier cases may have made whatever a generated wait names, and then it would take its whole time.
        if not tool.waits:
            case.body = generated
            send(case)

    with http(fuzzed.url, headers=as_owner) as client:
        variables = set_up(Api(client), contract)
        fuzz(document[f"{ACTIONS_PATH}/{name}"]["POST"], GenerationMode.POSITIVE, attempt, cases)
    # A tool without arguments has one valid case. A contract that stores nothing needs the outside world to succeed.
    reached = outcomes[None] if contract.collections else outcomes.total() - outcomes[contract.errors.invalid]
    assert reached >= (cases / 3 if tool.input.document["properties"] else 1), outcomes
    assert not tool.revision or outcomes[tool.revision.error], outcomes


@few_or_many
@pytest.mark.parametrize("name", TOOLS)
def test_invalid_data_is_refused_within_the_contract(document, as_owner, name, cases):
    contract, tool = TOOLS[name]
    outcomes = Counter()

    def attempt(case):
        response = case.call_and_validate(headers=as_owner, checks=CHECKS)
        outcomes[contract.errors.code.get(response.json())] += 1
        if response.status_code == 200:
            assert tool.input.accepts(json.loads(response.request.body or "{}"))

    fuzz(document[f"{ACTIONS_PATH}/{name}"]["POST"], GenerationMode.NEGATIVE, attempt, cases)
    assert outcomes[contract.errors.invalid] >= cases * 0.8, outcomes
