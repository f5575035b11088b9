"""The tools of the problems contract."""

from troth.contract.documents.values import JsonObject
from troth.generated.problems import (
    AddProblem,
    CaptureSpark,
    Evoke,
    GetProblem,
    ListProblems,
    UpdateProblem,
    UpdateSpark,
    WakeStatus,
)
from troth.server import Call, Outside, Refusal
from troth.server.apps.problems import wake, wording
from troth.server.apps.problems.notebook import CAP, RESOLVED, Notebook
from troth.server.apps.problems.shelves import Shelves

_STALEST_NAMED = 3


def add_problem(_request: AddProblem, call: Call) -> JsonObject | Outside:
    warning = _require_room(call)
    return _saved(call, "problem", Shelves(call).add("problems", _written(call), call.now), warning)


def update_problem(request: UpdateProblem, call: Call) -> JsonObject | Outside:
    problem, before, warning = _written(call) | {"updatedAt": call.now}, call.collection().get(request.id), None
    assert before
    was_open = before.value["status"] == "open"
    if problem["status"] == "open":
        if call.arguments.get("wakeCondition"):
            advice = "an open problem waits for nothing; to park it, send the status retired and a resolution too"
            raise Refusal("invalid-input", f"$.wakeCondition: {advice} [status]")
        problem["wakeCondition"] = None
        warning = None if was_open else _require_room(call)
    else:
        is_closing = problem["status"] != before.value["status"]
        if (is_closing or "resolution" in call.arguments) and not call.arguments.get("resolution", "").strip():
            advice = "is needed to close a problem; say how or why it ends"
            raise Refusal("invalid-input", f"$.resolution: {advice} [status]")
        if is_closing and problem["status"] == "solved" and "wakeCondition" not in call.arguments:
            problem["wakeCondition"] = None
    return _saved(call, "problem", call.collection().put(problem).value, warning)


def list_problems(request: ListProblems, call: Call) -> Outside:
    notebook = Notebook.read(call)
    gauge = wake.Gauge(notebook.counts, call.allow_read)
    listed = notebook.problems if request.includeClosed else notebook.open_problems
    return Outside(lambda: {"ok": True, "problems": [gauge.shown(each) for each in listed]})


def get_problem(request: GetProblem, call: Call) -> Outside:
    notebook = Notebook.read(call)
    gauge = wake.Gauge(notebook.counts, call.allow_read)
    problem = next(each for each in notebook.problems if each["id"] == request.id)
    sparks = [each for each in notebook.sparks if each["problemId"] == request.id]
    return Outside(lambda: {"ok": True, "problem": gauge.shown(problem), "sparks": list(map(gauge.shown, sparks))})


def evoke(request: Evoke, call: Call) -> JsonObject:
    problems = _open_problems(call)
    scaffold = wording.SCAFFOLD if problems else wording.NOTHING_OPEN
    return {"ok": True, "trick": request.trick, "problems": problems, "scaffold": scaffold}


def capture_spark(request: CaptureSpark, call: Call) -> JsonObject | Outside:
    problems, fields = call.collection("problems"), call.items[0]
    problem = problems.get(request.problemId)
    assert problem
    problems.put(problem.value | {"updatedAt": call.now})
    fields = fields | {"costToOpen": fields.get("costToOpen", fields.get("cost"))}
    return _saved(call, "spark", Shelves(call).add("sparks", fields, call.now))


def update_spark(_request: UpdateSpark, call: Call) -> JsonObject | Outside:
    spark, warning = call.items[0] | {"updatedAt": call.now}, None
    if spark["status"] in RESOLVED:
        spark |= {"wakeCondition": None, "resolvedAt": spark["resolvedAt"] or call.now}
        if call.arguments.get("wakeCondition"):
            warning = "The wake condition was not kept, since the spark is resolved."
    return _saved(call, "spark", call.collection().put(spark).value, warning)


def wake_status(_request: WakeStatus, call: Call) -> Outside:
    notebook = Notebook.read(call)
    return Outside(lambda: {"ok": True, "conditions": wake.parked(notebook, call.allow_read)})


def _written(call: Call) -> JsonObject:
    return {name: value for name, value in call.items[0].items() if name != "overCap"}


def _open_problems(call: Call) -> list[JsonObject]:
    return [each.value for each in call.collection("problems").all() if each.value["status"] == "open"]


def _require_room(call: Call) -> str | None:
    """Refuse one more open problem at the cap, or return the warning for a caller who insists."""
    problems = _open_problems(call)
    if len(problems) < CAP:
        return None
    if call.arguments.get("overCap"):
        return f"{len(problems) + 1} problems are open, which is over the cap of {CAP}. Close one soon."
    stalest = sorted(problems, key=lambda each: each["updatedAt"])[:_STALEST_NAMED]
    names = ", ".join(f"#{each['id']}" for each in stalest)
    raise Refusal(
        "over-cap",
        f"$.overCap: {len(problems)} problems are open, and the cap is {CAP}; close one first, or send true here. "
        f"The least recently updated are {names} [cap]",
    )


def _saved(call: Call, kind: str, record: JsonObject, warning: str | None = None) -> JsonObject | Outside:
    result = {"ok": True, kind: record | {"wake": None}} | ({"warning": warning} if warning else {})
    if not record["wakeCondition"]:
        return result
    # The counts include this write.
    gauge = wake.Gauge(Notebook.read(call).counts, call.allow_read)

    def measured() -> JsonObject:
        return result | {kind: gauge.shown(record)}

    # No file is read while the store is locked.
    return Outside(measured, unknown=result) if wake.reads_files(record["wakeCondition"]) else measured()
