"""troth app"""

import shlex
from pathlib import Path

import click

from troth.server.surfaces.commands import CannotDo, reported


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def app(context: click.Context, file: Path, arguments: tuple[str, ...]) -> None:
    """Run a command of your own app: the click group that FILE has under the name `commands`."""
    from troth.server.failures import Refusal, SetupError
    from troth.server.pipeline.loading import run_file

    with reported(SetupError):
        commands = getattr(run_file(file), "commands", None)
    if not isinstance(commands, click.Command):
        raise CannotDo(f"{file} has no commands. Add a click group named `commands`.")
    try:
        with commands.make_context(f"{context.command_path} {shlex.quote(str(file))}", list(arguments)) as own:
            commands.invoke(own)
    except Refusal as refusal:
        raise CannotDo(refusal.message) from None
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        from troth.server.logs import origin_of

        raise CannotDo("{at}: {error}: {text}.".format(**origin_of(error), text=error)) from None
