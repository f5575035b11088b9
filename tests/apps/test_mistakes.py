"""A handler's mistake is logged with its own line, and nothing is saved."""

import inspect
import sys

import pytest

from tests.support.owner import state
from tests.support.stores import only_on
from troth.server import App, Index, NotYet, Page, Refusal, SetupError
from troth.server.surfaces.exposure import Exposure
from troth.server.surfaces.pages.routes import page_routes
from troth.server.surfaces.pages.signing_in import Gate

# The mistakes never reach an engine.
pytestmark = only_on("sqlite")


async def later():
    return {}


MISTAKES = {
    "has no such collection": lambda call: call.collection("tikets"),
    "code that the contract lacks": lambda call: (_ for _ in ()).throw(Refusal("no-way", "Secret")),
    "holds NaN": lambda call: call.collection().put({"name": "Secret", "share": float("nan")}),
    "an infinite number": lambda call: call.log("notes", "a").append("x", {"share": float("inf")}),
    "is not JSON": lambda call: call.collection().put({"name": "Secret"}, extra={"seen": {"Secret"}}),
    "of the type list": lambda call: call.collection().put(["Secret"]),
    "needs text or an integer at $.name": lambda call: call.collection().put({"name": 1.5}),
    "raised SystemExit": lambda call: sys.exit("Secret"),
    "only a tool with the effect wait": lambda call: (_ for _ in ()).throw(NotYet()),
    "is a log": lambda call: call.collection("notes", "a").put({"id": "Secret"}),
    "has no such filter": lambda call: call.collection("tickets").find({"$.state": "Secret"}),
}


def logged(caplog):
    [fields] = [each.fields for each in caplog.records if each.msg == "call-failed"]
    assert "Secret" not in str(fields)
    return fields


@pytest.mark.parametrize("problem", MISTAKES)
def test_a_mistake_is_named_at_its_line(start, db, caplog, problem):
    def delete_project(request, call):
        call.collection().put({"name": "saved first"})
        call.log("notes", "a").append("first", {})
        MISTAKES[problem](call)

    tracker = start(delete_project=delete_project)
    before = state(db)
    assert tracker("delete_project", name="a") == "internal-error"
    assert logged(caplog)["at"] == f"{__file__}:{MISTAKES[problem].__code__.co_firstlineno}"
    assert problem in logged(caplog)["problem"]
    assert state(db) == before
    assert tracker("create_project", name="c") == {}


@pytest.mark.parametrize(
    ("result", "problem"),
    [
        (later, "a coroutine"),
        (lambda: ["Secret"], "of the type list"),
        (lambda: {"share": float("nan")}, "holds NaN"),
        (lambda: {"what": object()}, "is not JSON"),
    ],
)
def test_a_wrong_result_is_named_at_its_handler(start, db, caplog, result, problem):
    def delete_project(request, call):
        call.collection().delete("a")
        return result()

    tracker = start(delete_project=delete_project)
    before = state(db)
    assert (tracker("delete_project", name="a"), state(db)) == ("internal-error", before)
    assert logged(caplog)["at"] == f"{__file__}:{inspect.getsourcelines(delete_project)[1]}"
    assert problem in logged(caplog)["problem"]


def test_async_def_stops_the_start_with_its_line(start):
    async def get_ticket(request, call): ...

    with pytest.raises(SetupError, match=f"test_mistakes.py:{get_ticket.__code__.co_firstlineno}: .*without async"):
        start(get_ticket=get_ticket)


def test_what_is_stored_under_an_undeclared_name_stays_within_reach(start):
    def counting(request, call):
        call.collection("counters").put({"id": len(call.collection("counters").all())})
        return {"count": len(call.collection("counters").all())}

    declaring = start(delete_project=counting, app=App("tracker", __file__, collections=["counters"]))
    assert declaring("delete_project", name="a") == {"count": 1}
    assert start(delete_project=counting)("delete_project", name="a") == {"count": 2}


@pytest.mark.parametrize(
    ("app", "said"),
    [
        (App("traker", __file__), "no --contract has that name"),
        (App("tracker", __file__, collections=["waiters"]), "Give yours another"),
        (App("tracker", __file__, indexes={"tikets": Index()}), "none of its collections"),
        (App("tracker", __file__, indexes={"tickets": Index(filters=["status"])}), "status is not a JSONPath"),
        (App("tracker", __file__, first_items=lambda data: data.collection("x")), r"test_mistakes.py:\d+: Mistake"),
        (App("tracker", __file__, pages=[Page("/x", "X", "x.html", dict)]), "there is no .*x.html"),
    ],
)
def test_a_wrong_app_stops_the_start_with_one_line(start, app, said):
    with pytest.raises(SetupError, match=said):
        page_routes(pipeline := start(app=app).pipeline, Gate(pipeline, Exposure()), taken=set())
