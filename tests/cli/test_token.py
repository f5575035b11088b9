import re
import sys

import pytest

from tests.support.processes import troth


@pytest.fixture
def token(run):
    return lambda *args: run("token", *args, "--db", "troth.db")


def test_a_secret_is_printed_alone_and_is_never_stored_or_listed(token, tmp_path):
    secret = token("add", "agent", "--caller", "mcp").output
    assert re.fullmatch(r"troth_[\w-]{43}\n", secret)
    assert token("add", "script", "--caller", "http").output != secret
    assert secret.strip().encode() not in b"".join(each.read_bytes() for each in tmp_path.iterdir())
    assert re.fullmatch(r"agent\tmcp\t\S+Z\nscript\thttp\t\S+Z\n", token("list").output)


def test_a_name_is_free_again_only_once_it_is_revoked(token):
    assert token("add", "agent", "--caller", "mcp").exit_code == 0
    again = token("add", "agent", "--caller", "http")
    assert (again.exit_code, again.stdout) == (2, "")
    assert token("revoke", "agent").exit_code == 0
    assert token("revoke", "agent").exit_code == 2
    assert token("add", "agent", "--caller", "http").exit_code == 0


@pytest.mark.parametrize("name", ["", "two words", "a\tb", "x" * 65, "\udcff"], ids=ascii)
def test_a_name_that_would_break_the_list_is_refused(token, name):
    assert token("add", name, "--caller", "mcp").exit_code == 2
    assert token("list").output == ""


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder is set by XDG_DATA_HOME on Linux")
def test_the_store_is_the_flag_then_the_variable_then_the_data_folder(tmp_path):
    def made_by(*flags, variable):
        before = set(tmp_path.rglob("*.db"))
        troth("token", "list", *flags, env={"XDG_DATA_HOME": str(tmp_path), "TROTH_DB": variable}, cwd=tmp_path)
        return [str(each.relative_to(tmp_path)) for each in set(tmp_path.rglob("*.db")) - before]

    assert made_by("--db", "sqlite:///flag.db", variable="variable.db") == ["flag.db"]
    assert made_by(variable="variable.db") == ["variable.db"]
    assert made_by(variable="") == ["troth/troth.db"]
