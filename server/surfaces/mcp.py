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
from troth.contract.values import compact
from troth.server.callers import Caller
from troth.server.pipeline import Pipeline
from troth.server.surfaces.access import caller_of


def _caller(context: ServerRequestContext[Any]) -> Caller:
    return caller_of(context.request.scope) if context.request else Caller("mcp", "stdio")


def mcp_server(pipeline: Pipeline, page_bytes: int) -> Server[Any]:
    tools = {name: Tool.model_validate(mcp_tool(each.contract, each.tool)) for name, each in pipeline.actions.items()}

    async def list_tools(context: ServerRequestContext[Any], _: PaginatedRequestParams | None) -> ListToolsResult:
        return ListToolsResult(tools=[tools[each.tool.name] for each in await pipeline.listed_for(_caller(context))])

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        caller = _caller(context)
        if not (action := pipeline.actions.get(params.name)):
            pipeline.record_unknown_tool(caller)
            names = ", ".join(each.tool.name for each in await pipeline.listed_for(caller))
            raise MCPError(code=INVALID_PARAMS, message=f"Unknown tool. The tools are {names}.")
        outcome = await pipeline.call(action, params.arguments or {}, caller, page_bytes=page_bytes)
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
