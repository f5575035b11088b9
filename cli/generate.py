"""troth generate"""

import sys
from pathlib import Path

import click

from troth.cli.common import load_contract
from troth.server.surfaces.commands import reported


@click.command()
@click.option("--contract", "contract_name", metavar="NAME|DIR", help="One contract.  [default: all the bundled ones]")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the models differ from the schemas.")
def generate(contract_name: str | None, check: bool) -> None:
    """Write pydantic models from a contract's schemas: to troth.generated, or to models.py in its folder."""
    from troth.contract import ContractError
    from troth.contract.export.codegen import models_file, models_source
    from troth.contract.format.loader import bundled_names

    drifted: list[Path] = []
    for contract in map(load_contract, [contract_name] if contract_name else bundled_names()):
        with reported(ContractError, OSError):
            source, path = models_source(contract), models_file(contract)
            if path.is_file() and path.read_text(encoding="utf-8", errors="replace") == source:
                click.echo(f"{path} is up to date")
            elif check:
                drifted.append(path)
                click.echo(f"{path} differs from the schemas; run `troth generate`")
            else:
                path.write_text(source, encoding="utf-8", newline="\n")
                click.echo(f"Wrote {path}")
    sys.exit(1 if drifted else 0)
