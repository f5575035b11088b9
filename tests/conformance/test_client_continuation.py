"""A call that is answered with a question or a task is brought to its end, or else is undecided."""

import pytest

from tests.conformance.scripted import DONE, TOOL, Server, call

CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
ROOTS, PERSON = {"where": {"method": "roots/list"}}, {"sure": {"method": "elicitation/create"}}
FAILURE = {"code": -32603, "message": "Broken"}
TASK = {"result": {"resultType": "task", "taskId": "t1", "status": "working"}}


def asks(**more):
    return {"result": {"resultType": "input_required", **more}}


def demands(capabilities):
    return {"error": {"code": -32021, "message": "No.", "data": {"requiredCapabilities": capabilities}}}


def stands(status, **more):
    return {"result": {"taskId": "t1", "status": status, **more}}


class InTurn(Server):
    """It gives its responses in turn, to calls and to questions about tasks, and then the last one again."""

    def __init__(self, *responses, stateless=True, **options):
        super().__init__(stateless=stateless, **options)
        self.responses = list(responses)

    async def tools_call(self, request):
        response = self.responses.pop(0) if self.responses[1:] else self.responses[0]
        request.answer({"jsonrpc": "2.0", "id": request.message["id"]} | response)

    async def tasks_update(self, request):
        request.answer(request.result({}))

    tasks_get, tasks_result, tasks_cancel = tools_call, tools_call, tasks_update


def test_a_call_is_sent_again_with_the_latest_state_and_no_roots():
    server = InTurn(asks(requestState="one"), asks(inputRequests=ROOTS), {"result": DONE})

    assert server.call({"n": 1})["result"] == DONE
    calls = server.got("tools/call")
    assert [{name: value for name, value in each.params.items() if name != "_meta"} for each in calls] == [
        {"name": "work", "arguments": {"n": 1}} | more
        for more in ({}, {"requestState": "one"}, {"inputResponses": {"where": {"roots": []}}})
    ]
    assert len({each.message["id"] for each in calls}) == 3


def test_a_tool_that_demands_tasks_is_told_of_them_from_then_on_and_its_task_is_followed():
    waits = stands("working", pollIntervalMs=1), stands("input_required", inputRequests=ROOTS)
    server = InTurn(demands(TASKS), TASK, *waits, stands("completed", result=DONE), {"result": DONE})

    async def three_calls(replica):
        return await call(replica), await call(replica, lane=1), await call(replica, tool="other")

    assert server.reach(three_calls)[0] == {"result": DONE}
    assert [each.params["_meta"][CAPABILITIES] for each in server.got("tools/call")] == [{}, TASKS, TASKS, {}]
    assert {each.headers["mcp-name"] for each in server.got("tasks/get")} == {"t1"}
    assert [each.params["inputResponses"] for each in server.got("tasks/update")] == [{"where": {"roots": []}}]


def test_a_task_that_failed_gives_its_error():
    assert InTurn(TASK, stands("failed", error=FAILURE)).call() == {"error": FAILURE}


def with_required_task(*responses):
    tool, capabilities = TOOL | {"execution": {"taskSupport": "required"}}, {"requests": {"tools": {"call": {}}}}
    created = {"result": {"task": stands("working")["result"]}}
    return InTurn(created, *responses, stateless=False, tools=[tool], capabilities={"tasks": capabilities})


@pytest.mark.parametrize(("status", "outcome"), [("completed", {"result": DONE}), ("failed", {"error": FAILURE})])
def test_after_a_handshake_a_tool_that_requires_a_task_is_called_as_one(status, outcome):
    server = with_required_task(stands("working", pollInterval=1), stands(status), outcome)

    assert server.call() == outcome
    assert server.got("tools/call")[0].params["task"] == {}
    assert server.got("tasks/result")[0].params == {"taskId": "t1"}


UNDECIDED = {
    "elicitation": (lambda: InTurn(asks(inputRequests=ROOTS | PERSON)), "a person's answer"),
    "sampling": (lambda: InTurn(asks(inputRequests={"a": {"method": "sampling/createMessage"}})), "a model's answer"),
    "malformed question": (lambda: InTurn(asks(inputRequests={"a": 1})), "unknown kind"),
    "demand for elicitation": (lambda: InTurn(demands({"elicitation": {}} | TASKS)), "a person's answer"),
    "demand that is never met": (lambda: InTurn(demands(TASKS)), "further capability"),
    "page to visit": (lambda: InTurn({"error": {"code": -32042, "data": {"elicitations": []}}}), "visit a page"),
    "put off for ever": (lambda: InTurn(asks(requestState="again"), timeout=1), "over 1 s"),
    "unknown type": (lambda: InTurn({"result": {"resultType": "novel"}}), "does not know"),
    "task without an id": (lambda: InTurn({"result": {"resultType": "task"}}), "without an id"),
    "lost task": (lambda: InTurn(TASK, {"error": {"code": -32602}}), "lost or cancelled"),
    "cancelled task": (lambda: InTurn(TASK, stands("cancelled")), "lost or cancelled"),
    "lost result": (lambda: with_required_task(stands("completed"), {"error": {"code": -32602}}), "without a result"),
}
LEFT_RUNNING = {
    "needs a person": (lambda: InTurn(TASK, stands("input_required", inputRequests=PERSON)), "a person's answer"),
    "needs input": (lambda: with_required_task(stands("input_required")), "input for its task"),
    "never ends": (lambda: InTurn(TASK, stands("working", pollIntervalMs=10**9), timeout=1), "over 1 s"),
}


@pytest.mark.parametrize("case", [*UNDECIDED, *LEFT_RUNNING])
def test_a_call_that_cannot_be_continued_is_undecided_and_leaves_no_task_running(case):
    make_server, words = (UNDECIDED | LEFT_RUNNING)[case]

    response = (server := make_server()).call()

    assert response.keys() == {"undecided", "remedy"}
    assert words in response["undecided"]
    assert len(server.got("tasks/cancel")) == (case in LEFT_RUNNING)


@pytest.mark.parametrize("code", [-32021, -32042])
def test_an_applications_own_error_with_one_of_those_numbers_is_a_refusal(code):
    assert InTurn({"error": {"code": code}}, stateless=False).call()["error"] == {"code": code}
