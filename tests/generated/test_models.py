"""The validator decides what is valid, so a model that refuses more would turn good input into a failure."""

import importlib

import pytest
import schemathesis
from hypothesis import assume, given, settings
from pydantic import TypeAdapter

from tests.support.lengths import short_and_long
from troth.contract import load
from troth.contract.documents.values import normalized
from troth.contract.export.codegen import model_name, module_name
from troth.contract.format.loader import bundled_names
from troth.server.pipeline.handler import as_model

CONTRACTS = [load(name) for name in bundled_names()]


def model_of(contract, schema):
    return getattr(importlib.import_module(f"troth.generated.{module_name(contract)}"), model_name(schema.file))


def values_of(schema):
    body = {"required": True, "content": {"application/json": {"schema": schema.document}}}
    paths = {"/": {"post": {"requestBody": body, "responses": {"200": {"description": ""}}}}}
    document = {"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": paths}
    cases = schemathesis.openapi.from_dict(document)["/"]["POST"].as_strategy(schemathesis.GenerationMode.POSITIVE)
    return cases.map(lambda case: case.body)


# Callers choose what an input's model gets. A result's gets only what a handler gives it, as other tests do.
SCHEMAS = {
    f"{contract.name}/{schema.file}": pytest.param(contract, schema, marks=marks)
    for contract in CONTRACTS
    for tool in contract.tools.values()
    for schema, marks in ((tool.output, pytest.mark.thorough), (tool.input, ()))
}


@short_and_long("examples", 15, 50)
@pytest.mark.parametrize(("contract", "schema"), SCHEMAS.values(), ids=SCHEMAS)
def test_a_model_takes_whatever_its_schema_accepts(contract, schema, examples):
    model = model_of(contract, schema)

    @settings(max_examples=examples)
    @given(values_of(schema))
    def check(value):
        assume(schema.accepts(value))
        value = normalized(value)
        # A union of results is an alias of its members' models.
        made = as_model(model, value) if isinstance(model, type) else TypeAdapter(model).validate_python(value)
        assert made.model_fields_set <= value.keys()

    check()


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda each: each.name)
def test_a_model_gives_back_each_valid_example_unchanged(contract):
    examples = [each for each in contract.examples if each.valid and each.part == "arguments"]
    assert examples
    for example in examples:
        model = model_of(contract, contract.tool(example.tool).input).model_validate(normalized(example.payload))
        assert model.model_dump(mode="json", by_alias=True, exclude_unset=True) == example.payload, example.name
