"""Faults in which a change is acknowledged, but some or all reads do not show it."""

import json

import disk
from note_folder import NoteFolder
from task_list import State, TaskList


class UpdateIgnoresDue(TaskList):
    def patch(self, task, title, description, due):
        self.checked_due(due)
        super().patch(task, title, description, None)


class EmptyMeansUnchanged(TaskList):
    def patch(self, task, title, description, due):
        super().patch(task, title, description or None, due)


class CompleteNotSaved(TaskList):
    def complete(self, task_id):
        task = self.get(task_id)
        task.done = True
        return task


class StateWithTrash(State):
    trash: State = State()


class SearchFindsTrash(TaskList):
    def load(self):
        return StateWithTrash.model_validate_json(self.file.read_bytes() if self.file.exists() else "{}")

    def delete(self, task_id):
        with self.changing() as state:
            task = self.find(state, task_id)
            state.tasks.remove(task)
            state.trash.tasks.append(task)

    def search(self, query):
        state = self.snapshot()
        stored = state.tasks + state.trash.tasks
        return [task for task in stored if query in task.title or query in (task.description or "")]


class RepeatedCommentDropped(TaskList):
    def comment(self, task_id, text):
        with self.editing(task_id) as task:
            task.comments = list(dict.fromkeys([*task.comments, text]))
        return task


class IndexMissesEdits(NoteFolder):
    """Search reads an index of the notes, which an edit neither updates nor discards."""

    def __init__(self, folder):
        super().__init__(folder)
        self.index_file = folder / ".index.json"

    def index(self):
        return json.loads(self.index_file.read_bytes()) if self.index_file.exists() else {}

    def search(self, query):
        with self.lock():
            index = self.index()
            return [path.name for path in self.files() if query in index.get(path.name, self.load(path))]

    def edit(self, name, old, new):
        with self.lock():
            path = self.existing(name)
            super().save(path, self.replaced(self.load(path), old, new))
        return path.name

    def save(self, path, content):
        self.index_note(path, content)
        super().save(path, content)

    def move(self, source, target):
        self.index_note(target, self.load(source))
        super().move(source, target)

    def index_note(self, path, content):
        disk.save_atomically(self.index_file, json.dumps({**self.index(), path.name: content}).encode())


class SameSizeSkipsSave(NoteFolder):
    def save(self, path, content):
        if not path.exists() or path.stat().st_size != len(content.encode()):
            super().save(path, content)


class RenameKeepsOldName(NoteFolder):
    def move(self, source, target):
        self.save(target, self.load(source))


class EditWithoutMatchSucceeds(NoteFolder):
    def replaced(self, content, old, new):
        return super().replaced(content, old, new) if old in content else content
