import asyncio
import json

import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.support.activities import PUBLISH, READ, code, reply, request
from tests.support.processes import FORKED_TROTH
from tests.support.stores import usually_on
from tests.support.wire import MODERN

# These are about the client, which never sees the engine.
pytestmark = usually_on("sqlite")


@pytest.mark.parametrize("mode", ["legacy", MODERN])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_official_client_reads_publishes_and_is_refused(served, transport, mode):
    command, *arguments = *FORKED_TROTH, "serve", "--stdio", "--db", str(served.db)
    own_process = StdioServerParameters(command=command, args=arguments)

    async def converse():
        async with Client(served.mcp_url if transport == "http" else own_process, mode=mode) as client:
            assert (client.protocol_version == MODERN) == (mode == MODERN)
            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {PUBLISH: False, READ: True}

            item = reply()
            revision = (await client.call_tool(READ, {"limit": 1})).structured_content["revision"]
            receipt = await client.call_tool(PUBLISH, request(item, revision=revision))
            assert not receipt.is_error
            assert json.loads(receipt.content[0].text) == receipt.structured_content

            page = await client.call_tool(READ, {"activityIds": [item["id"]]})
            assert page.structured_content["activities"][0]["proposal"] == item

            refusal = await client.call_tool(PUBLISH, request(item, revision=revision))
            assert refusal.is_error
            assert code(refusal.structured_content) == "revision-conflict"

            assert code((await client.call_tool("update_activity", {})).structured_content) == "forbidden"
            with pytest.raises(MCPError, match=rf"The tools are {PUBLISH}, {READ}\.$"):
                await client.call_tool("delete_activity", {})

    asyncio.run(converse())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_first_line_of_the_instructions_is_short_and_names_both_tools(served, mode):
    async def instructions():
        async with Client(served.mcp_url, mode=mode) as client:
            return client.instructions

    first_line = asyncio.run(instructions()).splitlines()[0]
    assert len(first_line) <= 250
    assert PUBLISH in first_line
    assert READ in first_line
