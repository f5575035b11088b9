from tests.support.contracts import copy_of_activities, edit
from tests.support.processes import ROOT, troth


def test_check_fails_once_a_schema_changes_and_passes_once_the_models_are_written_again(tmp_path):
    folder = copy_of_activities(tmp_path)
    models, committed = folder / "models.py", (ROOT / "generated/activities.py").read_bytes()
    models.write_bytes(committed)
    assert troth("generate", "--check", "--contract", folder).returncode == 0

    edit(folder / "schemas/query.json", ("properties", "limit", "maximum"), 123)
    drifted = troth("generate", "--check", "--contract", folder)
    assert drifted.returncode == 1
    assert f"{models} differs" in drifted.stdout
    assert models.read_bytes() == committed

    assert troth("generate", "--contract", folder).returncode == 0
    assert "le=123" in models.read_text(encoding="utf-8")
    assert troth("generate", "--check", "--contract", folder).returncode == 0
