"""What every page shows of the calls that need the owner's approval, and of what became of them."""

from typing import Any

from troth.contract.documents.values import JsonObject
from troth.server import Data, Panel, Refusal, Server, View
from troth.server.apps.workspace.callers import CALLER_LABELS
from troth.server.apps.workspace.labelled import arguments_of, result_of


def _load(view: View) -> dict[str, Any]:
    def shown(call: JsonObject) -> JsonObject:
        tool = view.tools.get(call["tool"])
        return call | {
            "asker": CALLER_LABELS[call["caller"]],
            "fields": arguments_of(tool, call.get("arguments") or {}),
            "answer": result_of(tool, call.get("result") or {}),
        }

    controls = view.controls
    return {
        "waiting": list(map(shown, controls.approvals.waiting())),
        "unused": list(map(shown, controls.approvals.unused())),
        "outcomes": list(map(shown, controls.external_calls.for_the_owner())),
    }


async def _dismiss(server: Server, request: JsonObject) -> None:
    def dismiss(data: Data) -> None:
        data.controls.approvals.dismiss(str(request.get("id")))
        data.controls.external_calls.dismiss(str(request.get("id")))

    await server.write(dismiss)


async def _label(server: Server, request: JsonObject) -> JsonObject:
    """For the dialog in which the owner confirms a call of their own."""
    tool, arguments = server.tools.get(str(request.get("tool"))), request.get("arguments")
    if not (tool and isinstance(arguments, dict)):
        raise Refusal("invalid-input", "Give a served tool and its arguments.")
    return {"fields": [each for each in arguments_of(tool, arguments) if not each["isBookkeeping"]]}


APPROVALS = Panel(
    "top",
    "approvals.html",
    _load,
    posts={"/approvals/dismiss": _dismiss, "/approvals/fields": _label},
    script="approvals.js",
    style="approvals.css",
)
