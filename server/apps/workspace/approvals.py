"""What every page shows of the calls that need the owner's approval."""

from typing import Any

from troth.server import Panel, View


def _approvals(view: View) -> dict[str, Any]:
    return {"approvals": view.controls.approvals.waiting()}


APPROVALS = Panel("top", "approvals.html", _approvals, script="approvals.js", style="approvals.css")
