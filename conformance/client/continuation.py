"""Bring a tool call to its end, where the server first answers with a question or a task."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from troth.conformance.client.messages import object_at, result_of
from troth.conformance.client.server_requests import lacking, need_behind, undecided
from troth.conformance.client.target import NoReply
from troth.contract.documents.values import Json, JsonObject

Request = Callable[[str, JsonObject], Awaitable[JsonObject]]

_TASKS = "io.modelcontextprotocol/tasks"
_MISSING_CAPABILITY = -32021
_URL_ELICITATION_REQUIRED = -32042
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.25
_WITHOUT_TASKS = "set the server up to answer without a task"


class ContinuedCall:
    """`capabilities` are those that `request` declares. Any that the server demands, and the suite has, is added."""

    def __init__(self, request: Request, params: JsonObject, capabilities: JsonObject, timeout: float) -> None:
        self._request, self._params, self._capabilities, self._timeout = request, params, capabilities, timeout
        self._deadline = time.monotonic() + timeout
        self._next_pause = 0.0

    async def response(self) -> JsonObject:
        """The final response, or one that says why the call stays `undecided`."""
        progress: JsonObject = {}
        while True:
            declared = dict(self._capabilities)
            response = await self._request("tools/call", self._params | progress)
            if demanded := _demanded_capabilities(response):
                if _own_capabilities(demanded).items() <= declared.items():
                    return lacking(_in_words(demanded))
                self._capabilities |= _own_capabilities(demanded)
                continue
            result = result_of(response)
            if result.get("resultType") != "input_required":
                return await self._final(response)
            if need := _unmet_need(result):
                return lacking(need)
            if not await self._pause():
                return self._too_slow()
            progress = {"requestState": result["requestState"]} if "requestState" in result else {}
            progress |= {"inputResponses": answers} if (answers := _answers(result)) else {}

    async def _final(self, response: JsonObject) -> JsonObject:
        result, error = result_of(response), object_at(response, "error")
        if result.get("resultType") == "task":
            return await self._follow(result)
        if "task" in self._params and "task" in result:
            return await self._follow(object_at(result, "task"))
        if result.get("resultType") not in (None, "complete"):
            return undecided("the server gave a type of result that Troth does not know", "turn its extensions off")
        if error.get("code") == _URL_ELICITATION_REQUIRED and "elicitations" in object_at(error, "data"):
            return lacking("a person to visit a page")
        return response

    async def _follow(self, task: JsonObject) -> JsonObject:
        if not isinstance(task.get("taskId"), str):
            return undecided("the server made a task without an id", _WITHOUT_TASKS)
        named = {"taskId": task["taskId"]}
        while True:
            task = result_of(await self._request("tasks/get", named))
            status = task.get("status")
            if status in ("completed", "failed"):
                return await self._outcome(task, named)
            if status not in ("working", "input_required"):
                return undecided("the server lost or cancelled the call's task", _WITHOUT_TASKS)
            if status == "input_required":
                # Under 2025-11-25, a task does not say what it waits for.
                if need := "input for its task" if "task" in self._params else _unmet_need(task):
                    return await self._give_up(named, lacking(need))
                await self._request("tasks/update", named | {"inputResponses": _answers(task)})
            if not await self._pause(task.get("pollIntervalMs", task.get("pollInterval"))):
                return await self._give_up(named, self._too_slow())

    async def _outcome(self, task: JsonObject, named: JsonObject) -> JsonObject:
        # Under 2025-11-25, it is fetched apart from the status.
        holder = await self._request("tasks/result", named) if "task" in self._params else task
        if "result" in holder:
            return {"result": holder["result"]}
        if "error" in holder and task["status"] == "failed":
            return {"error": holder["error"]}
        return undecided("the call's task ended without a result", _WITHOUT_TASKS)

    async def _give_up(self, named: JsonObject, why: JsonObject) -> JsonObject:
        with contextlib.suppress(NoReply):
            await self._request("tasks/cancel", named)
        return why

    async def _pause(self, milliseconds_asked: Json = None) -> bool:
        """Wait before asking again, if there is time left."""
        if (left := self._deadline - time.monotonic()) <= 0:
            return False
        is_asked = type(milliseconds_asked) in (int, float) and milliseconds_asked > 0
        await asyncio.sleep(min(1000 * left, milliseconds_asked if is_asked else 1000 * self._next_pause) / 1000)
        self._next_pause = min(2 * self._next_pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        return True

    def _too_slow(self) -> JsonObject:
        return undecided(f"the server put its answer off for over {self._timeout:g} s", "raise --timeout")


def _demanded_capabilities(response: JsonObject) -> JsonObject:
    error = object_at(response, "error")
    return object_at(error, "data", "requiredCapabilities") if error.get("code") == _MISSING_CAPABILITY else {}


def _own_capabilities(demanded: JsonObject) -> JsonObject:
    roots: JsonObject = {"roots": {}} if "roots" in demanded else {}
    return roots | ({"extensions": {_TASKS: {}}} if _TASKS in object_at(demanded, "extensions") else {})


def _in_words(capabilities: JsonObject) -> str:
    return next(filter(None, map(need_behind, capabilities)), "a further capability of its client")


def _unmet_need(asking: JsonObject) -> str | None:
    methods = [object_at(each).get("method") for each in object_at(asking, "inputRequests").values()]
    return next((need_behind(each) or "input of an unknown kind" for each in methods if each != "roots/list"), None)


def _answers(asking: JsonObject) -> JsonObject:
    """To requests for the client's roots, of which it has none."""
    return {key: {"roots": []} for key in object_at(asking, "inputRequests")}
