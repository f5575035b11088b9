"""Every tool as `POST /api/actions/<name>`."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from troth.contract.documents.jsontext import JsonText, NotJson
from troth.contract.documents.values import Json
from troth.contract.export.openapi import ACTIONS_PATH, openapi
from troth.server.codec import encoded
from troth.server.failures import Refusal
from troth.server.pipeline import Action, Pipeline
from troth.server.surfaces.access import caller_of
from troth.server.waiting import Hangup, Line

MAX_BODY_BYTES = 4 * 2**20


class _BadBody(Refusal):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


class TooLarge(Exception):
    """A request's body is over the limit."""


async def bounded_body(request: Request) -> bytes:
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            raise TooLarge(f"the body is over {MAX_BODY_BYTES} bytes; send less per call")
    return b"".join(chunks)


def is_json(request: Request) -> bool:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"


def hangup_of(request: Request) -> Hangup:
    """For a request whose body has been read."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    return hung_up


def api_routes(pipeline: Pipeline) -> list[Route]:
    document = openapi(list(dict.fromkeys([*pipeline.contracts, pipeline.workspace])), pipeline.actions)

    async def describe(_: Request) -> Response:
        return JSONResponse(document)

    def route(action: Action) -> Route:
        async def act(request: Request) -> Response:
            try:
                arguments = await _arguments(request, action)
            except _BadBody as bad:
                arguments = bad
            except ClientDisconnect:
                return Response(status_code=400)
            outcome = await pipeline.call(action, arguments, caller_of(request.scope), line=Line(hangup_of(request)))
            status = action.contract.errors.status(outcome.error) if outcome.error else 200
            if isinstance(arguments, _BadBody) and outcome.error == arguments.code:
                status = arguments.status
            return Response(encoded(outcome.body), status, media_type="application/json")

        return Route(f"{ACTIONS_PATH}/{action.tool.name}", act, methods=["POST"])

    return [Route("/openapi.json", describe), *map(route, pipeline.actions.values())]


async def _arguments(request: Request, action: Action) -> Json:
    invalid = action.contract.errors.invalid
    try:
        body = await bounded_body(request)
    except TooLarge as error:
        code = action.tool.max_bytes.error if action.tool.max_bytes else invalid
        raise _BadBody(413, code, f"$: {error} [maxBytes]") from None
    if not body:
        return {}
    if not is_json(request):
        raise _BadBody(415, invalid, "Send the arguments as JSON, with the header Content-Type: application/json.")
    try:
        return JsonText(body.decode("utf-8-sig", "surrogateescape")).only_value()
    except NotJson as error:
        message = f"line {error.line}, column {error.column}: {error.cause} [json]"
        raise _BadBody(action.contract.errors.status(invalid), invalid, message) from None
