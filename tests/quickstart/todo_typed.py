"""The to-do tools in the typed form: results are models, and a refusal is an error."""

from hints import IDEMPOTENT, NOT_IDEMPOTENT, READ_ONLY
from mcp.server.mcpserver import MCPServer
from task_list import Task, TaskList


def add_tools(mcp: MCPServer, store: TaskList) -> None:
    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def add_task(title: str, description: str | None = None, due: str | None = None) -> Task:
        """Add a task. The due date is an ISO date, such as 2025-01-31."""
        return store.add(title, description, due)

    @mcp.tool(annotations=READ_ONLY)
    def get_task(task_id: int) -> Task:
        """Get one task."""
        return store.get(task_id)

    @mcp.tool(annotations=READ_ONLY)
    def list_tasks() -> list[Task]:
        """List all tasks."""
        return store.all()

    @mcp.tool(annotations=READ_ONLY)
    def search_tasks(query: str) -> list[Task]:
        """Find the tasks whose title or description contains the query."""
        return store.search(query)

    @mcp.tool(annotations=IDEMPOTENT)
    def update_task(
        task_id: int, title: str | None = None, description: str | None = None, due: str | None = None
    ) -> Task:
        """Change the given fields of a task. The others stay as they are."""
        return store.update(task_id, title, description, due)

    @mcp.tool(annotations=IDEMPOTENT)
    def complete_task(task_id: int) -> Task:
        """Mark a task as done."""
        return store.complete(task_id)

    @mcp.tool(annotations=IDEMPOTENT)
    def tag_task(task_id: int, tag: str) -> Task:
        """Add a tag to a task, unless it has that tag already."""
        return store.tag(task_id, tag)

    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def comment_task(task_id: int, text: str) -> Task:
        """Add a comment to a task."""
        return store.comment(task_id, text)

    @mcp.tool(annotations=IDEMPOTENT)
    def delete_task(task_id: int) -> dict[str, int]:
        """Delete a task."""
        store.delete(task_id)
        return {"deleted": task_id}
