"""Faults in which one accepted value breaks later reads of other items."""

import re
from datetime import date, datetime

from note_folder import NoteFolder
from pydantic import BaseModel, Field
from task_list import TaskList


class DatesParsedOnLoad(TaskList):
    """Not a fault: harmless as long as every way in checks the date."""

    def decode(self, data):
        state = super().decode(data)
        for task in state.tasks:
            if task.due is not None:
                date.fromisoformat(task.due)
        return state


class UpdateSkipsDateCheck(DatesParsedOnLoad):
    def patch(self, task, title, description, due):
        super().patch(task, title, description, None)
        if due is not None:
            task.due = due


class DateCheckedByShape(DatesParsedOnLoad):
    def checked_due(self, due):
        return due if re.fullmatch(r"\d{4}-\d\d-\d\d", due or "") else super().checked_due(due)


class FreeTextDueBreaksList(TaskList):
    def checked_due(self, due):
        return due

    def all(self):
        return sorted(super().all(), key=lambda task: datetime.fromisoformat(task.due or "9999-12-31").date())


class TaskSummary(BaseModel):
    title: str = Field(max_length=200)


class LongTitleBreaksList(TaskList):
    def all(self):
        tasks = super().all()
        for task in tasks:
            TaskSummary(title=task.title)
        return tasks


class EmptyNoteBreaksList(NoteFolder):
    def all(self):
        with self.lock():
            return [path.name for path in sorted(self.files(), key=self.heading)]

    def heading(self, path):
        return self.load(path).splitlines()[0]


class WideCharacterBreaksSearch(NoteFolder):
    def search(self, query):
        with self.lock():
            return [path.name for path in self.files() if query in path.read_bytes().decode("ascii")]


class SlashMakesAFolder(NoteFolder):
    def path(self, name):
        # Every part is still checked, so a name cannot leave the data folder.
        parent, slash, leaf = name.partition("/")
        if not slash:
            return super().path(name)
        return super().path(parent).with_suffix("") / super().path(leaf).name

    def save(self, path, content):
        path.parent.mkdir(exist_ok=True)
        super().save(path, content)

    def files(self):
        # Takes every entry for a note, and a folder cannot be read as one.
        return sorted(path for path in self.folder.iterdir() if not path.name.startswith("."))
