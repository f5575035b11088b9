"""Faults that show when calls to one process overlap."""

import fcntl
import os
from contextlib import contextmanager

import disk
from anyio import to_thread
from hints import NOT_IDEMPOTENT
from note_folder import NoteFolder
from task_list import Task, TaskList


class CommentAcrossAwait(TaskList):
    def set_comments(self, task_id, comments):
        with self.editing(task_id) as task:
            task.comments = comments
        return task

    def rewire(self, server):
        server.remove_tool("comment_task")

        @server.tool(annotations=NOT_IDEMPOTENT)
        async def comment_task(task_id: int, text: str) -> Task:
            """Add a comment to a task."""
            task = await to_thread.run_sync(self.get, task_id)
            return await to_thread.run_sync(self.set_comments, task_id, [*task.comments, text])


class UpdateStoresEarlierCopy(TaskList):
    def update(self, task_id, title, description, due):
        patched = self.get(task_id)
        self.patch(patched, title, description, due)
        with self.changing() as state:
            state.tasks[state.tasks.index(self.find(state, task_id))] = patched
        return patched


class TagsReadBeforeLock(TaskList):
    def tag(self, task_id, tag):
        tags = self.get(task_id).tags
        with self.editing(task_id) as task:
            task.tags = tags if tag in tags else [*tags, tag]
        return task


class RecordLockAmongThreads(TaskList):
    @contextmanager
    def lock(self):
        # A POSIX record lock belongs to the process, so all of its threads hold it at once.
        with disk.opened(self.folder / ".lock", os.O_CREAT | os.O_RDWR) as descriptor:
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
            yield


class AppendWithoutLock(NoteFolder):
    def append(self, name, text):
        path = self.existing(name)
        self.save(path, self.load(path) + text)
        return path.name


class EditAsReadThenWrite(NoteFolder):
    def edit(self, name, old, new):
        return self.write(name, self.replaced(self.read(name), old, new))


class NameCheckedBeforeLock(NoteFolder):
    def create(self, name, content):
        self.unused(name)
        return self.write(name, content)
