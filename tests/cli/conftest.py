import pytest
from click.testing import CliRunner

from troth.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command in this process, where a test has too many cases to start one for each."""
    monkeypatch.chdir(tmp_path)
    return lambda *args, stdin=None: CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
