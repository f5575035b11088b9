"""python with_fastmcp.py PORT STORE"""

import sys

import uvicorn
from fastmcp import FastMCP
from tools import get_activity_context, publish_activities

server = FastMCP("activities", tools=[publish_activities, get_activity_context])
app = server.http_app(stateless_http=True, json_response=True, host_origin_protection=True)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
