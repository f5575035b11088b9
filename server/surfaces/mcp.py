"""The served contracts as an MCP server, for either transport and either protocol era."""

from importlib.metadata import version
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp_types import (
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
    TextContent,
    Tool,
)

from troth.contract.export.mcp import mcp_tool
from troth.contract.values import JsonObject, compact
from troth.server.callers import Caller
from troth.server.pipeline import Pipeline
from troth.server.surfaces.access import caller_of
from troth.server.surfaces.api import hangup_of


def _caller(context: ServerRequestContext[Any]) -> Caller:
    return caller_of(context.request.scope) if context.request else Caller("mcp", "stdio")


def _rpc_error(body: JsonObject) -> MCPError:
    return MCPError(code=body["code"], message=body["message"], data=body.get("data"))


def _unknown_tool(pipeline: Pipeline, message: str) -> MCPError:
    for errors in (each.errors for each in pipeline.contracts):
        if errors.form == "rpc" and errors.unknown_tool:
            return _rpc_error(errors.body(errors.unknown_tool, message))
    return MCPError(code=INVALID_PARAMS, message=message)


def mcp_server(pipeline: Pipeline, page_bytes: int) -> Server[Any]:
    tools = {name: Tool.model_validate(mcp_tool(each.contract, each.tool)) for name, each in pipeline.actions.items()}

    async def list_tools(context: ServerRequestContext[Any], _: PaginatedRequestParams | None) -> ListToolsResult:
        return ListToolsResult(tools=[tools[each.tool.name] for each in await pipeline.listed_for(_caller(context))])

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        caller = _caller(context)
        if not (action := pipeline.actions.get(params.name)):
            pipeline.record_unknown_tool(caller)
            names = ", ".join(each.tool.name for each in await pipeline.listed_for(caller))
            raise _unknown_tool(pipeline, f"Unknown tool. The tools are {names}.")
        hangup = hangup_of(context.request) if context.request else None
        outcome = await pipeline.call(action, params.arguments or {}, caller, page_bytes=page_bytes, hangup=hangup)
        if outcome.error and action.contract.errors.form == "rpc":
            raise _rpc_error(outcome.body)
        return CallToolResult(
            content=[TextContent(text=compact(outcome.body))],
            structured_content=outcome.body,
            is_error=outcome.error is not None,
        )

    server: Server[Any] = Server(
        "troth",
        version=version("troth"),
        instructions="\n\n".join(each.instructions for each in pipeline.contracts if each.instructions) or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: tools[name].input_schema if name in tools else None,
    )
    # The SDK's default middleware traces each call.
    server.middleware.clear()
    return server
