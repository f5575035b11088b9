"""The command group."""

import importlib
import io
import os
import re
import sys
import traceback
from typing import Any

import click

from troth.server import apps
from troth.server.surfaces.commands import CannotDo

_COMMANDS = (
    "probe",
    "serve",
    "validate",
    "check",
    "init",
    "lint",
    "diff",
    "export",
    "generate",
    "connect",
    "open",
    "token",
    "db",
    "app",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *apps.with_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _COMMANDS:
            module = importlib.import_module(f"troth.cli.{cmd_name}")
            command = getattr(module, f"{cmd_name}_" if cmd_name == "open" else cmd_name)
        elif name := apps.with_commands().get(cmd_name):
            command = importlib.import_module(name).commands
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            # click would exit 1, which here means that a violation was found.
            raise CannotDo("Interrupted.") from None
        except click.UsageError as error:
            # click quotes an argument that it did not expect, such as a database's URL.
            masked = re.sub(r"(?<=://)\S*(?=@)|(?<=password=)[^&\s]*", "***", message := error.format_message())
            if masked == message:
                raise
            raise click.UsageError(masked, error.ctx) from None
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(CannotDo.exit_code)
        except Exception:
            traceback.print_exc()
            raise CannotDo("Troth itself failed.") from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="troth", message="troth %(version)s")
def main() -> None:
    """Contracts for stateful MCP servers: learn one, serve one, validate payloads, check any implementation.

    Exit codes: 0 it holds, 1 a violation was found, 2 it could not be done.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
