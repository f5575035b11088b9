"""Write a contract's schemas as pydantic models, with datamodel-code-generator."""

import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path, PurePosixPath

from troth.contract.documents.problem import ContractError
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.folder import BUNDLED, Folder, map_subschemas
from troth.contract.format.manifest import Contract

# The validator alone decides what is valid. These flags keep the models from coercing or re-spelling a value.
_FLAGS = """
    --input-file-type jsonschema --schema-version 2020-12 --no-allow-remote-refs --strict-refs --skip-root-model
    --output-model-type pydantic_v2.BaseModel --target-python-version 3.11 --target-pydantic-version 2.14
    --disable-timestamp --formatters builtin --use-annotated --field-constraints --use-type-alias
    --enum-field-as-literal all --strict-nullable --strict-types str int bool --use-missing-sentinel
    --infer-union-discriminators --read-format-as-annotation
"""


def module_name(contract: Contract) -> str:
    return contract.name.replace("-", "_")


def models_file(contract: Contract) -> Path:
    if contract.is_bundled:
        return BUNDLED.parent / "generated" / f"{module_name(contract)}.py"
    return Folder(contract.folder).file("models.py")


def model_name(reference: str) -> str:
    """The class for a schema: `schemas/new-note.json` gives NewNote, and `#/$defs/tag` gives Tag."""
    file, _, pointer = reference.partition("#")
    name = pointer.rpartition("/")[2] or PurePosixPath(file).stem
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[^A-Za-z0-9]+", name))


def models_source(contract: Contract) -> str:
    if importlib.util.find_spec("datamodel_code_generator") is None:
        raise ContractError("Generating models needs the extra troth[generate]; install Troth again with it.")
    header = f"# Written by `troth generate` from the schemas of {contract.name}. Edit those, not this file."
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "schemas.json"), Path(scratch, "models.py")
        source.write_text(json.dumps(_bundle(contract)))
        command = [sys.executable, "-m", "datamodel_code_generator", *_FLAGS.split(), "--custom-file-header", header]
        # Run elsewhere, since the generator takes further settings from a pyproject.toml in its working folder.
        done = subprocess.run(
            [*command, "--input", source, "--output", output], cwd=scratch, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise ContractError(f"datamodel-code-generator failed on {contract.name}:\n{done.stderr.strip()}")
        return output.read_text(encoding="utf-8")


def _bundle(contract: Contract) -> JsonObject:
    """Every schema that the contract uses, as one document with a named definition for each."""
    folder = Folder(contract.folder)
    definitions: JsonObject = {}
    origins: dict[str, str] = {}

    def define(reference: str, base: str) -> str:
        file, pointer, target = folder.resolve(reference, base)
        origin = f"{file}#{pointer}"
        name = model_name(origin)
        if name not in origins:
            origins[name] = origin
            definitions[name] = rewritten(target, file)
        elif origins[name] != origin:
            raise ContractError(f"{origins[name]} and {origin} would both be the model {name}; rename one")
        return f"#/$defs/{name}"

    def rewritten(schema: Json, base: str) -> Json:
        if not isinstance(schema, dict):
            return schema
        own = map_subschemas(schema, lambda part: rewritten(part, base))
        return own | {"$ref": define(own["$ref"], base)} if "$ref" in own else own

    for tool in contract.tools.values():
        for file in filter(None, (tool.input.file, tool.output.file)):
            define(file, "")
    return {"$defs": definitions}
