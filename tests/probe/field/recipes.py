"""A recipe box: a Markdown file for each recipe, slugs, bare content, one text block for each item."""

import re
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from _support import TEXT, App, RefusalError, fault, locked, replace, text  # noqa: E402

BOX = Path("recipes")
LOCK = BOX / ".lock"
SLUG = {"slug": text("As returned by new_recipe, such as tomato-soup")}
app = App("recipe-box", workers=4)


def place(name):
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower().removesuffix(".md"))[:80].strip("-")
    return BOX / f"{slug or 'recipe'}.md"


def existing(slug):
    path = place(slug)
    if path.stem != slug.lower().removesuffix(".md") or not path.exists():
        raise RefusalError(f"No recipe called '{slug}'")
    return path


def read(path):
    return path.read_bytes().decode()


@app.tool(
    "new_recipe",
    "Write a new recipe. Its slug comes from its title, with a number added if that is taken.",
    {"title": TEXT, "method": text("Markdown")},
    destructiveHint=False,
)
def new(title, method):
    with locked(LOCK):
        path, number = place(title), 1
        while path.exists():
            if fault("recipes-slug-collision") and not read(path).startswith(f"# {title}\n"):
                break
            number += 1
            path = BOX / f"{place(title).stem[:70].rstrip('-')}-{number}.md"
        replace(path, f"# {title}\n\n{method}\n")
    return f"Wrote {path.name} (slug: {path.stem})"


@app.tool("read_recipe", "The recipe's Markdown.", SLUG, readOnlyHint=True)
def show(slug):
    with locked(LOCK):
        return read(existing(slug))


@app.tool("add_tip", "Add a line at the end of a recipe.", SLUG | {"tip": TEXT}, destructiveHint=False)
def add_tip(slug, tip):
    with locked(LOCK):
        path = existing(slug)
        replace(path, f"{read(path)}> Tip: {tip}\n")
    return "Tip added."


@app.tool("amend_recipe", "Replace literal text that occurs exactly once.", SLUG | {"find": TEXT, "replacement": TEXT})
def amend(slug, find, replacement):
    with locked(LOCK):
        content = read(path := existing(slug))
        if not find or content.count(find) != 1:
            raise RefusalError(f"The text must occur exactly once; it occurs {content.count(find)} times")
        if fault("recipes-replacement-template"):
            replace(path, re.sub(re.escape(find), replacement, content))
        else:
            replace(path, content.replace(find, replacement))
    return "1 replacement made."


@app.tool("move_recipe", "Give a recipe a slug that is not in use. Its text stays.", SLUG | {"new_slug": TEXT})
def move(slug, new_slug):
    with locked(LOCK):
        source, target = existing(slug), place(new_slug)
        if (BOX / target.stem if fault("recipes-move-overwrites") else target).exists():
            raise RefusalError(f"'{target.stem}' is taken")
        source.rename(target)
    return f"Moved {source.stem} -> {target.stem}"


@app.tool("discard_recipe", "Delete a recipe's file.", SLUG, destructiveHint=True)
def discard(slug):
    with locked(LOCK):
        existing(slug).unlink()
    return "Gone."


@app.tool("browse_recipes", "Each recipe's slug and first line.", readOnlyHint=True)
def browse():
    with locked(LOCK):
        firsts = {path.stem: read(path).partition("\n")[0] for path in sorted(BOX.glob("*.md"))}
    return [f"{slug}: {line.removeprefix('# ')}" for slug, line in firsts.items()] or "The box is empty."


if __name__ == "__main__":
    app.run()
