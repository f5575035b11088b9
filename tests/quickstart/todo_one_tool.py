"""The to-do server as one tool: the operation is an argument, and the answer is a JSON string."""

import json
from typing import Literal, TypeVar

from hints import NOT_IDEMPOTENT
from mcp.server.mcpserver import MCPServer
from refusal import RefusalError
from task_list import Task, TaskList

Value = TypeVar("Value")


def required(name: str, value: Value | None) -> Value:
    if value is None:
        raise RefusalError(f"This action needs {name}")
    return value


def add_tools(mcp: MCPServer, store: TaskList) -> None:
    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def tasks(
        action: Literal["add", "get", "list", "search", "update", "complete", "tag", "comment", "delete"],
        task_id: int | None = None,
        title: str | None = None,
        description: str | None = None,
        due: str | None = None,
        query: str | None = None,
        tag: str | None = None,
        text: str | None = None,
    ) -> str:
        """Manage tasks.

        add: title, and optionally description and due (an ISO date, such as 2025-01-31)
        get, complete, delete: task_id
        list: no arguments
        search: query, a part of a title or description
        update: task_id, and any of title, description and due; the others stay as they are
        tag: task_id and tag
        comment: task_id and text
        """

        def perform() -> dict[str, object]:
            match action:
                case "add":
                    return {"task": store.add(required("title", title), description, due)}
                case "list":
                    return {"tasks": store.all()}
                case "search":
                    return {"tasks": store.search(required("query", query))}
                case _:
                    return perform_on(required("task_id", task_id))

        def perform_on(target: int) -> dict[str, object]:
            match action:
                case "get":
                    return {"task": store.get(target)}
                case "update":
                    return {"task": store.update(target, title, description, due)}
                case "complete":
                    return {"task": store.complete(target)}
                case "tag":
                    return {"task": store.tag(target, required("tag", tag))}
                case "comment":
                    return {"task": store.comment(target, required("text", text))}
                case _:
                    store.delete(target)
                    return {"deleted": target}

        try:
            return json.dumps({"success": True, **perform()}, default=Task.model_dump)
        except RefusalError as refusal:
            return json.dumps({"success": False, "error": str(refusal)})
