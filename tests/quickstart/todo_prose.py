"""The to-do tools in the prose form: every answer is text for a reader, refusals included."""

from collections.abc import Callable
from functools import wraps

from hints import IDEMPOTENT, NOT_IDEMPOTENT, READ_ONLY
from mcp.server.mcpserver import MCPServer
from refusal import RefusalError
from task_list import Task, TaskList


def refusing_in_words(tool: Callable[..., str]) -> Callable[..., str]:
    @wraps(tool)
    def answer(**arguments: object) -> str:
        try:
            return tool(**arguments)
        except RefusalError as refusal:
            return str(refusal)

    return answer


def as_line(task: Task) -> str:
    # A line break in a title would look like the start of another task.
    title = " ".join(task.title.splitlines())
    return f"{task.id}. [{'x' if task.done else ' '}] {title}"


def as_list(tasks: list[Task]) -> str:
    return "\n".join(map(as_line, tasks)) or "No tasks found"


def as_details(task: Task) -> str:
    lines = [f"Task {task.id}", f"Title: {task.title}", f"Status: {'done' if task.done else 'open'}"]
    if task.description:
        lines.append(f"Description: {task.description}")
    if task.due:
        lines.append(f"Due: {task.due}")
    if task.tags:
        lines.append(f"Tags: {', '.join(task.tags)}")
    if task.comments:
        lines += ["Comments:", *(f"- {comment}" for comment in task.comments)]
    return "\n".join(lines)


def add_tools(mcp: MCPServer, store: TaskList) -> None:
    @mcp.tool(annotations=NOT_IDEMPOTENT)
    @refusing_in_words
    def add_task(title: str, description: str | None = None, due: str | None = None) -> str:
        """Add a task. The due date is an ISO date, such as 2025-01-31."""
        return f"Saved as number {store.add(title, description, due).id}"

    @mcp.tool(annotations=READ_ONLY)
    @refusing_in_words
    def get_task(task_id: int) -> str:
        """Show one task."""
        return as_details(store.get(task_id))

    @mcp.tool(annotations=READ_ONLY)
    def list_tasks() -> str:
        """List all tasks."""
        return as_list(store.all())

    @mcp.tool(annotations=READ_ONLY)
    def search_tasks(query: str) -> str:
        """Find the tasks whose title or description contains the query."""
        return as_list(store.search(query))

    @mcp.tool(annotations=IDEMPOTENT)
    @refusing_in_words
    def update_task(
        task_id: int, title: str | None = None, description: str | None = None, due: str | None = None
    ) -> str:
        """Change the given fields of a task. The others stay as they are."""
        store.update(task_id, title, description, due)
        return f"Updated task {task_id}"

    @mcp.tool(annotations=IDEMPOTENT)
    @refusing_in_words
    def complete_task(task_id: int) -> str:
        """Mark a task as done."""
        store.complete(task_id)
        return f"Task {task_id} is done"

    @mcp.tool(annotations=IDEMPOTENT)
    @refusing_in_words
    def tag_task(task_id: int, tag: str) -> str:
        """Add a tag to a task, unless it has that tag already."""
        store.tag(task_id, tag)
        return f"Tagged task {task_id}"

    @mcp.tool(annotations=NOT_IDEMPOTENT)
    @refusing_in_words
    def comment_task(task_id: int, text: str) -> str:
        """Add a comment to a task."""
        store.comment(task_id, text)
        return f"Added your comment to task {task_id}"

    @mcp.tool(annotations=IDEMPOTENT)
    @refusing_in_words
    def delete_task(task_id: int) -> str:
        """Delete a task."""
        store.delete(task_id)
        return f"Deleted task {task_id}"
