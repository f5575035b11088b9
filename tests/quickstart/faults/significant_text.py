"""Faults in which ordinary text means something to the storage or to a replace function."""

import json
import re

import disk
from note_folder import NoteFolder
from task_list import State, Task, TaskList


class BackslashNotEscaped(TaskList):
    def encode(self, state):
        return self.as_json(state.model_dump()).encode()

    def as_json(self, value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{key}": {self.as_json(item)}' for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.as_json, value)) + "]"
        if isinstance(value, str):
            return '"' + re.sub(r'["\x00-\x1f]', lambda match: json.dumps(match[0])[1:-1], value) + '"'
        return json.dumps(value)


class TagsJoinedByCommas(TaskList):
    def encode(self, state):
        stored = state.model_dump()
        for task in stored["tasks"]:
            task["tags"] = ",".join(task["tags"])
        return json.dumps(stored).encode()

    def decode(self, data):
        stored = json.loads(data)
        for task in stored["tasks"]:
            task["tags"] = task["tags"].split(",") if task["tags"] else []
        return State.model_validate(stored)


class RecordsSplitAtLineSeparators(TaskList):
    def encode(self, state):
        return "\n".join([str(state.next_id), *(task.model_dump_json() for task in state.tasks)]).encode()

    def decode(self, data):
        # splitlines() also splits at U+2028 and U+0085, which JSON leaves unescaped.
        next_id, *records = data.decode().splitlines()
        return State(next_id=int(next_id), tasks=[Task.model_validate_json(record) for record in records])


class TrailingCommasForgiven(TaskList):
    def decode(self, data):
        # Meant for files edited by hand, but it does not know where strings begin and end.
        return super().decode(re.sub(rb",\s*([}\]])", rb"\1", data))


class TitleAsPlainYaml(TaskList):
    def decode(self, data):
        state = super().decode(data)
        for task in state.tasks:
            # In YAML without quotes, a space and a hash start a comment.
            task.title = task.title.partition(" #")[0]
        return state


class NewTextAsTemplate(NoteFolder):
    def replaced(self, content, old, new):
        self.check_occurs_once(content, old)
        return re.sub(re.escape(old), new, content, count=1)


class OldTextAsPattern(NoteFolder):
    def replaced(self, content, old, new):
        self.check_occurs_once(content, old)
        return re.sub(old, lambda _: new, content, count=1)


class FrontMatterSwallowed(NoteFolder):
    def load(self, path):
        return re.sub(r"\A---\n.*?\n---(\n|\Z)", "", super().load(path), flags=re.DOTALL)


class LegacyCodePage(NoteFolder):
    def load(self, path):
        return path.read_bytes().decode("cp1252")

    def save(self, path, content):
        disk.save_atomically(path, content.encode("cp1252", errors="replace"))
