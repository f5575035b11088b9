"""The warning, on every page, that a reply which waits for approval may be a second one."""

from typing import Any

from troth.server import Panel, View
from troth.server.apps.mail.replies import why_a_repeat


def _load(view: View) -> dict[str, Any]:
    waiting = (each["arguments"] for each in view.controls.approvals.waiting() if each["tool"] == "gmail_reply")
    return {"repeats": [(each["subject"], why) for each in waiting if (why := why_a_repeat(view, each))]}


REPEATS = Panel("top", "mail_repeats.html", _load, style="repeats.css")
