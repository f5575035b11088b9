"""Answer what a page's script asks of its app, and give that app the running server."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.server import logs
from troth.server.failures import Refusal, StoreError
from troth.server.handlers.app import App
from troth.server.handlers.callers import Caller
from troth.server.handlers.data import Data
from troth.server.handlers.page import Post
from troth.server.handlers.server import Outcome
from troth.server.pipeline import outside
from troth.server.pipeline.dispatch import Pipeline
from troth.server.surfaces import bodies
from troth.server.surfaces.access import refusal
from troth.server.surfaces.pages.signing_in import Endpoint

T = TypeVar("T")

AGENT = Caller("agent", "assistant")


def answering(pipeline: Pipeline, app: App, post: Post) -> Endpoint:
    server = RunningServer(pipeline, app.contract_name)

    async def answer(request: Request) -> Response:
        try:
            given = {
                **request.query_params,
                **json.loads(bodies.screened(await bodies.bounded_body(request.receive)) or "{}"),
            }
        except (bodies.TooLarge, ValueError, TypeError, RecursionError):
            return refusal(400, "invalid-input", "Send one JSON object, within the limits of a request.")
        try:
            return JSONResponse({"ok": True, **(await post(server, given) or {})})
        except Refusal as refused:
            return refusal(400, refused.code, refused.message)
        except StoreError:
            raise
        except Exception as error:
            logs.failure(request.scope["path"], error)
            return refusal(500, "internal-error", "The server could not finish this. Its log says why.")

    return answer


class RunningServer:
    """A `Server`, for the data of one contract."""

    def __init__(self, pipeline: Pipeline, contract: str) -> None:
        self._pipeline, self._transactions, self._contract = pipeline, pipeline.transactions, contract
        self.contracts: Sequence[Contract] = pipeline.contracts
        self.tools: Mapping[str, Tool] = {name: each.tool for name, each in pipeline.actions.items()}

    async def read(self, work: Callable[[Data], T]) -> T:
        return await self._transactions.read(lambda each: work(Data(each, self._contract)))

    async def write(self, work: Callable[[Data], T]) -> T:
        return await self._transactions.write(lambda each: work(Data(each, self._contract)))

    async def until(self, condition: Callable[[Data], object]) -> None:
        await self._transactions.until(lambda each: condition(Data(each, self._contract)))

    async def outside(self, work: Callable[[], T]) -> T:
        return await outside.look(work)

    async def offered(self) -> Mapping[str, Tool]:
        return {each.tool.name: each.tool for each in await self._pipeline.listed_for(AGENT)}

    async def call(self, tool: str, arguments: JsonObject) -> Outcome:
        if tool in await self.offered():
            return await self._pipeline.call(self._pipeline.actions[tool], arguments, AGENT)
        self._pipeline.record_unknown_tool(AGENT)
        error = {"code": "unknown-tool", "message": "No such tool is offered to you."}
        return Outcome({"ok": False, "error": error}, error["code"])

    def log_failure(self, action: str, error: Exception) -> None:
        logs.failure(action, error)
