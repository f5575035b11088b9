"""What the docs show is true."""

import json
import re
import subprocess
from textwrap import dedent

import click
import pytest

from tests.second.catalogue import DIALECTS, FAULTS
from tests.support.forks import FORKED_PYTHON
from tests.support.processes import ROOT, troth
from troth.cli.main import main
from troth.conformance.engine.plan import Options, plan
from troth.contract import load

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return list(map(dedent, found))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_flag_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    commands += [each for group in commands for each in getattr(group, "commands", {}).values()]
    flags = {flag for command in commands for each in command.params for flag in each.opts if flag.startswith("--")}
    assert {flag for flag in flags if not re.search(rf"{flag}\b", text)} == set()


def test_the_rules_name_only_checks_that_exist_and_all_that_bear_on_a_rule():
    named = set(re.findall(r"`([a-z]+/[a-z-]+)`", (ROOT / "docs/activities.md").read_text()))
    checks = {each.check.id for each in plan(load(), Options()).checks}
    assert named == checks - {"protocol/clean-stdout", "protocol/advertised-schema", "input/valid-examples"}


def test_the_readme_counts_the_faults_and_dialects():
    text = " ".join((ROOT / "README.md").read_text().split())
    assert f"all {len(FAULTS)} faults" in text
    assert f"{len(DIALECTS)} legal dialects" in text


@pytest.mark.parametrize("code", blocks("api.md", "python"), ids=lambda code: re.search(r"troth\.\w+", code)[0])
def test_the_api_examples_run(code, tmp_path):
    done = subprocess.run([*FORKED_PYTHON, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_example_of_a_check_runs_and_passes(tmp_path):
    [code] = blocks("architecture.md", "python")
    code += "from troth.cli.main import main\nmain(['check', '--only', 'state/change-back'])"
    done = subprocess.run([*FORKED_PYTHON, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stderr


def test_the_validate_example_prints_what_is_shown():
    command, *output = blocks("validate.md", "console")[0].splitlines(keepends=True)
    payload, arguments = re.fullmatch(r"\$ echo '(.*)' \| troth (.*)\n", command).groups()
    assert troth(*arguments.split(), stdin=payload).stdout == "".join(output)


def test_the_scenario_example_passes(tmp_path):
    [scenario] = [each for each in blocks("contracts.md", "json") if "steps" in json.loads(each)]
    (tmp_path / "example.json").write_text(scenario)
    assert "1 passed" in troth("check", "--scenario", tmp_path / "example.json").stdout
