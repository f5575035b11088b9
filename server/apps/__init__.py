"""The bundled apps, which use the server through `troth.server` alone, as anyone's do.

Each folder's `handlers.py` and `app.py` are loaded as if --handlers named them, and its `commands.py` is `troth NAME`.
"""

from pathlib import Path

ALWAYS_SERVED = ("workspace", "assistant")


def module_names(app: str) -> list[str]:
    return [f"{__name__}.{app}.{part}" for part in ("handlers", "app")]


def with_commands() -> dict[str, str]:
    """The module of each app that has commands. None is imported here."""
    names = sorted(each.parent.name for each in Path(__file__).parent.glob("*/commands.py"))
    return {name: f"{__name__}.{name}.commands" for name in names}
