"""python with_sdk.py PORT STORE"""

import sys

import uvicorn
from mcp.server import MCPServer
from tools import get_activity_context, publish_activities

server = MCPServer("activities", log_level="WARNING")
server.add_tool(publish_activities)
server.add_tool(get_activity_context)
app = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
