"""The notebook's tools. A refusal is an error."""

from hints import IDEMPOTENT, NOT_IDEMPOTENT, READ_ONLY
from mcp.server.mcpserver import MCPServer
from note_folder import NoteFolder


def add_tools(mcp: MCPServer, store: NoteFolder) -> None:
    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def create_note(name: str, content: str) -> str:
        """Create a note under a name that is not in use. The .md ending is optional."""
        return f"Created {store.create(name, content)}"

    @mcp.tool(annotations=IDEMPOTENT)
    def write_note(name: str, content: str) -> str:
        """Replace the content of a note, or create the note."""
        return f"Wrote {store.write(name, content)}"

    @mcp.tool(annotations=READ_ONLY)
    def read_note(name: str) -> str:
        """Read the content of a note."""
        return store.read(name)

    @mcp.tool(annotations=READ_ONLY)
    def list_notes() -> list[str]:
        """List the names of all notes."""
        return store.all()

    @mcp.tool(annotations=READ_ONLY)
    def search_notes(query: str) -> list[str]:
        """List the names of the notes whose content contains the query."""
        return store.search(query)

    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def append_note(name: str, text: str) -> str:
        """Add text to the end of a note."""
        return f"Appended to {store.append(name, text)}"

    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def edit_note(name: str, old: str, new: str) -> str:
        """Replace a piece of text that occurs exactly once in a note."""
        return f"Edited {store.edit(name, old, new)}"

    @mcp.tool(annotations=NOT_IDEMPOTENT)
    def rename_note(name: str, new_name: str) -> str:
        """Give a note a name that is not in use."""
        return f"Renamed to {store.rename(name, new_name)}"

    @mcp.tool(annotations=IDEMPOTENT)
    def delete_note(name: str) -> str:
        """Delete a note."""
        return f"Deleted {store.delete(name)}"
