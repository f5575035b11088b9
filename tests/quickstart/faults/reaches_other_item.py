"""Faults in which a change lands on an item that it did not name."""

import re

from note_folder import NoteFolder
from task_list import TaskList


class IdFromCount(TaskList):
    def new_id(self, state):
        return len(state.tasks) + 1


class DeleteByPosition(TaskList):
    def delete(self, task_id):
        with self.changing() as state:
            self.find(state, task_id)
            del state.tasks[min(task_id, len(state.tasks)) - 1]


class CompleteByTitle(TaskList):
    def complete(self, task_id):
        with self.changing() as state:
            named = self.find(state, task_id)
            for task in state.tasks:
                if task.title == named.title:
                    task.done = True
        return named


class DeleteByIdPrefix(TaskList):
    def delete(self, task_id):
        with self.changing() as state:
            self.find(state, task_id)
            state.tasks = [task for task in state.tasks if not str(task.id).startswith(str(task_id))]


class SlugsCollide(NoteFolder):
    def file_name(self, name):
        return re.sub(r"\W+", "-", name.removesuffix(".md").lower()).strip("-") + ".md"


class RenameOverwrites(NoteFolder):
    def rename(self, name, new_name):
        with self.lock():
            source, target = self.existing(name), self.path(new_name)
            self.move(source, target)
        return target.name


class DotStartsTheSuffix(NoteFolder):
    def file_name(self, name):
        # As Path.with_suffix does, this takes the ".2" of "v1.2" for an ending.
        return re.sub(r"\.[^./]*$", "", name) + ".md"


class LongNamesCut(NoteFolder):
    def file_name(self, name):
        return name.removesuffix(".md")[:64] + ".md"


class DeleteByGlob(NoteFolder):
    def remove(self, path):
        # Meant to take backups and attachments along with the note.
        for related in self.files():
            if related.name.startswith(path.stem):
                super().remove(related)
