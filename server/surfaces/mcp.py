"""The served contracts as an MCP server, for either transport and either protocol era."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.shared.inbound import X_MCP_HEADER_KEY
from mcp_types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    ListToolsResult,
    PaginatedRequestParams,
    Tool,
)
from starlette.types import Scope

from troth.contract.documents.values import Json, JsonObject, compact
from troth.contract.export.mcp import mcp_tool
from troth.server.handlers.callers import Caller
from troth.server.pipeline.dispatch import CannotList, Pipeline
from troth.server.pipeline.waiting import WaitChannel
from troth.server.surfaces import bodies
from troth.server.surfaces.access import caller_of
from troth.server.surfaces.splicing import stand_in

_WAS_CALLED = "troth.called"


def was_called(scope: Scope) -> bool:
    """Whether the SDK passed this HTTP request's tool call on, rather than refusing it by itself."""
    return _WAS_CALLED in scope


def _caller(context: ServerRequestContext[Any]) -> Caller:
    return caller_of(context.request.scope) if context.request else Caller("mcp", "stdio")


def _rpc_error(body: JsonObject) -> MCPError:
    return MCPError(code=body["code"], message=body["message"], data=body.get("data"))


def _unknown_tool(pipeline: Pipeline, message: str) -> MCPError:
    for errors in (each.errors for each in pipeline.contracts):
        if errors.form == "rpc" and errors.unknown_tool:
            return _rpc_error(errors.body(errors.unknown_tool, message))
    return MCPError(code=INVALID_PARAMS, message=message)


def mcp_server(
    pipeline: Pipeline, page_bytes: int, channel_of: Callable[[ServerRequestContext[Any]], WaitChannel]
) -> Server[Any]:
    """Results are plain dicts, which the SDK checks and shapes for each era. A model would be one more copy."""
    tools = {name: mcp_tool(each.contract, each.tool) for name, each in pipeline.actions.items()}
    # The SDK searches a schema for mirrored headers at every call, so it gets only those that declare one.
    mirrored = {name: each["inputSchema"] for name, each in tools.items() if X_MCP_HEADER_KEY in compact(each)}

    async def listed_for(caller: Caller) -> list[str]:
        try:
            return [each.tool.name for each in await pipeline.listed_for(caller)]
        except CannotList:
            raise MCPError(code=INTERNAL_ERROR, message="The server could not list its tools. Try again.") from None

    async def list_tools(context: ServerRequestContext[Any], _: PaginatedRequestParams | None) -> ListToolsResult:
        return ListToolsResult(tools=[Tool.model_validate(tools[name]) for name in await listed_for(_caller(context))])

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> JsonObject:
        caller = _caller(context)
        if context.request:
            context.request.scope[_WAS_CALLED] = True
        if not (action := pipeline.actions.get(params.name)):
            pipeline.record_unknown_tool(caller)
            raise _unknown_tool(pipeline, f"Unknown tool. The tools are {', '.join(await listed_for(caller))}.")
        channel = channel_of(context) if action.tool.waits else None
        arguments: Json = params.arguments or {}
        if bodies.were_left_out(arguments):
            arguments = bodies.too_large(action.contract, action.tool, bodies.TOO_MANY_VALUES)
        is_large = bool(context.request and context.request.scope.get(bodies.IS_LARGE))
        outcome = await pipeline.call(
            action, arguments, caller, page_bytes=page_bytes, channel=channel, is_large=is_large
        )
        if outcome.error and action.contract.errors.form == "rpc":
            raise _rpc_error(outcome.body)
        if context.request:
            text, structured = stand_in(context.request.scope, outcome.json)
        else:
            text, structured = outcome.json.decode(), outcome.body
        return {
            "content": [{"type": "text", "text": text}],
            "structuredContent": structured,
            "isError": outcome.error is not None,
            "resultType": "complete",
        }

    server: Server[Any] = Server(
        "troth",
        version=version("troth"),
        instructions="\n\n".join(each.instructions for each in pipeline.contracts if each.instructions) or None,
        on_list_tools=list_tools,
        get_tool_input_schema=mirrored.get,
    )
    server.add_request_handler("tools/call", CallToolRequestParams, call_tool)
    # The SDK's default middleware traces each call.
    server.middleware.clear()
    return server
