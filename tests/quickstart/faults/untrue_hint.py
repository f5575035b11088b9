"""Faults in which a tool's annotations and its behaviour disagree."""

from hints import IDEMPOTENT, READ_ONLY
from note_folder import NoteFolder
from task_list import TaskList


def annotate(server, tool_name, annotations):
    # The SDK has no public way to change a tool that is registered.
    server._tool_manager.get_tool(tool_name).annotations = annotations


class CommentClaimsIdempotent(TaskList):
    def rewire(self, server):
        annotate(server, "comment_task", IDEMPOTENT)


class AddClaimsIdempotent(TaskList):
    def rewire(self, server):
        annotate(server, "add_task", IDEMPOTENT)


class OneToolClaimsReadOnly(TaskList):
    def rewire(self, server):
        annotate(server, "tasks", READ_ONLY)


class CompleteToggles(TaskList):
    def complete(self, task_id):
        with self.editing(task_id) as task:
            task.done = not task.done
        return task


class TagRepeats(TaskList):
    def tag(self, task_id, tag):
        with self.editing(task_id) as task:
            task.tags.append(tag)
        return task


class ListPurgesDone(TaskList):
    def all(self):
        with self.lock():
            state = self.load()
            listed = state.tasks
            if any(task.done for task in listed):
                state.tasks = [task for task in listed if not task.done]
                self.save(state)
        return listed


class AppendClaimsIdempotent(NoteFolder):
    def rewire(self, server):
        annotate(server, "append_note", IDEMPOTENT)


class RenameClaimsReadOnly(NoteFolder):
    def rewire(self, server):
        annotate(server, "rename_note", READ_ONLY)


class ReadCreatesNote(NoteFolder):
    def read(self, name):
        with self.lock():
            path = self.path(name)
            if not path.exists():
                self.save(path, "")
            return self.load(path)
