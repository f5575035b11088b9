"""Troth works when it is installed the way users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.activities import PUBLISH, code, task
from tests.support.lengths import thorough
from tests.support.processes import ROOT, serving
from tests.support.programs import require, require_in
from tests.support.wire import McpHttp, http

CODE_FOLDERS = ["cli", "conformance", "contract", "generated", "server"]
SHIPPED = (".py", ".json", ".html", ".css", ".js", ".svg", ".typed")
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_sources(target):
    """The working tree, not HEAD, and without what earlier builds left in it."""
    for name in CODE_FOLDERS:
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, target)
    return target


def as_wheel(sources):
    # The install from a Git URL is the one that fetches its own setuptools.
    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist", ".", cwd=sources)
    return next(sources.glob("dist/*.whl"))


def as_git_url(sources):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Sources"]):
        run(*git, *arguments, cwd=sources)
    return f"git+{sources.as_uri()}"


@pytest.fixture(params=[as_wheel, thorough(as_git_url)])
def installed(request, tmp_path, monkeypatch):
    """A new environment that holds Troth alone, and borrows only its dependencies from this one."""
    for name in [each for each in os.environ if each.startswith("GIT_") or each == "PYTHONPATH"]:
        monkeypatch.delenv(name)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    requirement = request.param(copy_of_sources(tmp_path / "sources"))
    run(*PIP, "--python", home / "bin/python", "install", "--no-deps", requirement, cwd=tmp_path)
    shutil.rmtree(tmp_path / "sources")
    # A folder that a .pth file names does not have its own .pth files run, so the editable Troth stays out.
    (site_packages(home) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return home


def site_packages(home):
    return next(home.glob("lib/*/site-packages"))


def shipped(root):
    files = (path for name in CODE_FOLDERS for path in Path(root, name).rglob("*") if path.is_file())
    return {path.relative_to(root) for path in files if path.suffix in SHIPPED}


@pytest.mark.slow
def test_an_installed_troth_is_one_whole_package_whose_commands_work(installed, tmp_path):
    site, troth = site_packages(installed), installed / "bin/troth"
    assert {each.name for each in site.iterdir() if each.suffix not in (".pth", ".dist-info")} == {"troth"}
    assert shipped(site / "troth") == shipped(ROOT)
    origin = run(installed / "bin/python", "-c", "import troth.server; print(troth.server.__file__)", cwd=tmp_path)
    assert Path(origin.strip()).is_relative_to(site)

    assert run(troth, "validate", PUBLISH, ROOT / "examples/publish.json", cwd=tmp_path) == "1 payload, valid\n"

    with serving(tmp_path / "troth.db", command=[troth]) as served, http(served.url) as client:
        item = task()
        assert code(McpHttp(client).publish(item)) is None
        assert McpHttp(client).stored() == [item]
        for file in (ROOT / "server/surfaces/pages/static").glob("*.*"):
            assert client.get(f"/static/{file.name}").content == (site / "troth" / file.relative_to(ROOT)).read_bytes()
        assert "javascript" in client.get("/static/main.js").headers["content-type"]

    checked = run(troth, "check", "--only", "revision", "--html", "report.html", cwd=tmp_path)
    assert "The contract holds, as far as it was checked." in checked
    assert "revision/past" in (tmp_path / "report.html").read_text()


@pytest.mark.thorough
@pytest.mark.parametrize("installed", [as_wheel], indirect=True)
@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("npx -y @modelcontextprotocol/server-memory@2026.8.31", "concurrency/no-lost-write"),
        ("uvx --with mcp<2 mcp-todo==0.0.4", "state/id-not-reused"),
    ],
    ids=["npx", "uvx"],
)
def test_an_installed_troth_probes_a_server_that_fetches_itself(installed, command, check, tmp_path):
    launcher, *words = command.split()
    found = (
        require_in("servers/uv/bin", "uvx", "make public-servers")
        if launcher == "uvx"
        else require("npx", "install Node")
    )
    env = os.environ | {"PATH": f"{found.parent}{os.pathsep}{os.environ['PATH']}"}
    probing = [installed / "bin/troth", "probe", "--only", check, "--", launcher, *words]

    done = subprocess.run(probing, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300, check=False)

    assert (done.returncode, f"FAIL {check}" in done.stdout) == (1, True), done.stdout + done.stderr
