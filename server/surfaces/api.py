"""Every tool as `POST /api/actions/<name>`."""

from collections.abc import Mapping
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from troth.contract.documents.jsontext import JsonText, NotJson
from troth.contract.documents.values import MAX_DEPTH, Json
from troth.contract.export.openapi import ACTIONS_PATH, openapi
from troth.server.failures import Refusal
from troth.server.pipeline.dispatch import Action, Pipeline
from troth.server.surfaces import bodies
from troth.server.surfaces.access import OPENAPI_PATH, caller_of
from troth.server.surfaces.delivery import channel_of


class _BadBody(Refusal):
    def __init__(self, status: int, refusal: Refusal) -> None:
        super().__init__(refusal.code, refusal.message)
        self.status = status


def api_routes(pipeline: Pipeline) -> list[Route]:
    document = openapi([each.contract for each in pipeline.spaces.values()], pipeline.actions)

    async def describe(_: Request) -> Response:
        return JSONResponse(document)

    def route(action: Action) -> Route:
        async def act(request: Request) -> Response:
            body = b""
            try:
                body = await bodies.bounded_body(request.receive)
                arguments = await bodies.in_proportion(partial(_arguments, action, request.headers), body)
            except bodies.TooLarge as error:
                arguments = _BadBody(413, bodies.too_large(action.contract, action.tool, str(error)))
            except _BadBody as bad:
                arguments = bad
            channel = channel_of(request) if action.tool.waits else None
            outcome = await pipeline.call(
                action, arguments, caller_of(request.scope), channel=channel, is_large=len(body) > bodies.LARGE_BYTES
            )
            status = action.contract.errors.status(outcome.error) if outcome.error else 200
            if isinstance(arguments, _BadBody) and outcome.error == arguments.code:
                status = arguments.status
            # The pages' scripts know no contract's results, and must not say "done" of what was not.
            headers = {"Troth-Ending": outcome.ending} if outcome.ending else None
            return Response(outcome.json, status, headers, media_type="application/json")

        return Route(f"{ACTIONS_PATH}/{action.tool.name}", act, methods=["POST"])

    return [Route(OPENAPI_PATH, describe), *map(route, pipeline.actions.values())]


def _arguments(action: Action, headers: Mapping[str, str], body: bytes) -> Json:
    invalid = action.contract.errors.invalid
    if bodies.has_too_many_values(body):
        if b"[" * (MAX_DEPTH + 1) in body:
            raise _BadBody(400, Refusal(invalid, f"$: is nested more than {MAX_DEPTH} levels deep [nesting]"))
        raise bodies.TooLarge(bodies.TOO_MANY_VALUES)
    if not body:
        return {}
    if not bodies.is_json(headers):
        message = "Send the arguments as JSON, with the header Content-Type: application/json."
        raise _BadBody(415, Refusal(invalid, message))
    try:
        return JsonText(body.decode("utf-8-sig", "surrogateescape")).only_value()
    except NotJson as error:
        message = f"line {error.line}, column {error.column}: {error.cause} [json]"
        raise _BadBody(action.contract.errors.status(invalid), Refusal(invalid, message)) from None
