"""Tasks in one JSON file, which several processes may share."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path

import disk
from pydantic import BaseModel
from refusal import RefusalError


class Task(BaseModel):
    id: int
    title: str
    description: str | None = None
    due: str | None = None
    done: bool = False
    tags: list[str] = []
    comments: list[str] = []


class State(BaseModel):
    # Stored, so that the id of a deleted task is never given again.
    next_id: int = 1
    tasks: list[Task] = []


class TaskList:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / "tasks.json"

    def add(self, title: str, description: str | None, due: str | None) -> Task:
        title, due = self.checked_title(title), self.checked_due(due)
        with self.changing() as state:
            task = Task(id=self.new_id(state), title=title, description=description, due=due)
            state.tasks.append(task)
        return task

    def get(self, task_id: int) -> Task:
        return self.find(self.snapshot(), task_id)

    def all(self) -> list[Task]:
        return self.snapshot().tasks

    def search(self, query: str) -> list[Task]:
        return [task for task in self.snapshot().tasks if query in task.title or query in (task.description or "")]

    def update(self, task_id: int, title: str | None, description: str | None, due: str | None) -> Task:
        with self.editing(task_id) as task:
            self.patch(task, title, description, due)
        return task

    def complete(self, task_id: int) -> Task:
        with self.editing(task_id) as task:
            task.done = True
        return task

    def tag(self, task_id: int, tag: str) -> Task:
        with self.editing(task_id) as task:
            if tag not in task.tags:
                task.tags.append(tag)
        return task

    def comment(self, task_id: int, text: str) -> Task:
        with self.editing(task_id) as task:
            task.comments.append(text)
        return task

    def delete(self, task_id: int) -> None:
        with self.changing() as state:
            state.tasks.remove(self.find(state, task_id))

    def patch(self, task: Task, title: str | None, description: str | None, due: str | None) -> None:
        if title is not None:
            task.title = self.checked_title(title)
        if description is not None:
            task.description = description
        if due is not None:
            task.due = self.checked_due(due)

    def checked_title(self, title: str) -> str:
        if not title.strip():
            raise RefusalError("The title must not be empty")
        return title.strip()

    def checked_due(self, due: str | None) -> str | None:
        try:
            # The round trip rules out the other spellings that Python accepts, such as 20250131.
            if due is None or date.fromisoformat(due).isoformat() == due:
                return due
        except ValueError:
            pass
        raise RefusalError("The due date must be an ISO date, such as 2025-01-31")

    def new_id(self, state: State) -> int:
        state.next_id += 1
        return state.next_id - 1

    def find(self, state: State, task_id: int) -> Task:
        for task in state.tasks:
            if task.id == task_id:
                return task
        raise RefusalError("No such task")

    def snapshot(self) -> State:
        with self.lock():
            return self.load()

    @contextmanager
    def changing(self) -> Iterator[State]:
        # Read under the lock: another process may have saved since the last call.
        with self.lock():
            state = self.load()
            yield state
            self.save(state)

    @contextmanager
    def editing(self, task_id: int) -> Iterator[Task]:
        with self.changing() as state:
            yield self.find(state, task_id)

    def lock(self) -> AbstractContextManager:
        return disk.locked(self.folder)

    def load(self) -> State:
        return self.decode(self.file.read_bytes()) if self.file.exists() else State()

    def save(self, state: State) -> None:
        disk.save_atomically(self.file, self.encode(state))

    def decode(self, data: bytes) -> State:
        return State.model_validate(json.loads(data))

    def encode(self, state: State) -> bytes:
        return state.model_dump_json(indent=2).encode()
