"""Faults in which a change erases something of the same item that it did not name."""

from note_folder import NoteFolder
from task_list import Task, TaskList


class DefaultOverwritesDue(TaskList):
    def patch(self, task, title, description, due):
        super().patch(task, title, description, due)
        task.due = due


class CompleteDropsDescription(TaskList):
    def complete(self, task_id):
        with self.changing() as state:
            old = self.find(state, task_id)
            new = Task(id=old.id, title=old.title, due=old.due, done=True, tags=old.tags, comments=old.comments)
            state.tasks[state.tasks.index(old)] = new
        return new


class UpdateReopens(TaskList):
    def patch(self, task, title, description, due, done=False):
        super().patch(task, title, description, due)
        if done is not None:
            task.done = done


class UpdateDropsComments(TaskList):
    def update(self, task_id, title, description, due):
        with self.changing() as state:
            old = self.find(state, task_id)
            new = Task(**old.model_dump(include={"id", "title", "description", "due", "done", "tags"}))
            self.patch(new, title, description, due)
            state.tasks[state.tasks.index(old)] = new
        return new


class TagReplacesTags(TaskList):
    def tag(self, task_id, tag):
        with self.editing(task_id) as task:
            task.tags = [tag]
        return task


class OldCommentsFallOff(TaskList):
    def comment(self, task_id, text):
        with self.editing(task_id) as task:
            task.comments = [*task.comments, text][-10:]
        return task


class EditReplacesWholeLine(NoteFolder):
    def replaced(self, content, old, new):
        self.check_occurs_once(content, old)
        before, _, after = content.partition(old)
        earlier_lines = before[: before.rfind("\n") + 1]
        _, line_break, later_lines = after.partition("\n")
        return earlier_lines + new + line_break + later_lines


class ChangeReadsFirstBlock(NoteFolder):
    def change(self, name, rewrite):
        with self.lock():
            path = self.existing(name)
            with path.open(encoding="utf-8", newline="") as file:
                content = file.read(4096)
            self.save(path, rewrite(content))
        return path.name
