"""A description excuses only what it says that the tool does."""

from functools import partial

import pytest

from troth.conformance.learn.admissions import (
    admits_cutting,
    admits_erasing,
    admits_evicting,
    admits_forgetting,
    admits_keeping,
    admits_overwriting,
    forbids_overwriting,
)
from troth.conformance.learn.offers import offers_of

FIELDS = {"note_id": {"type": "string"}, "title": {"type": "string"}, "body": {"type": "string"}}
FORGETS_A_FILE = partial(admits_forgetting, is_on_disk=True)


def offer(description, **more):
    [found] = offers_of({"name": "tool", "description": description, "inputSchema": {"properties": FIELDS | more}})
    return found


@pytest.mark.parametrize(
    ("admits", "description"),
    [
        (admits_erasing, "Replaces the whole note."),
        (admits_erasing, "The entire note is overwritten with the given title and body."),
        (admits_erasing, "Fields that are omitted are cleared."),
        (admits_erasing, "If a field is omitted, it is cleared."),
        (admits_overwriting, "Creates the key if it does not exist, otherwise updates it."),
        (admits_overwriting, "Create or update a note."),
        (admits_overwriting, "A note of that name is replaced."),
        (forbids_overwriting, "Fails if the note already exists."),
        (forbids_overwriting, "Creates it only if it does not exist."),
        (forbids_overwriting, "The title must not exist yet."),
        (admits_overwriting, "Does not ask, but overwrites what is there."),
        (admits_keeping, "Moves it to the trash."),
        (admits_cutting, "Long texts are truncated."),
        (admits_evicting, "Past 100 entries, the oldest ones are removed."),
        (admits_evicting, "Discards the oldest when it is full."),
        (admits_evicting, "It keeps the last 50 entries."),
        (FORGETS_A_FILE, "A scratch value for this session."),
        (FORGETS_A_FILE, "It does not survive a restart."),
        (partial(admits_forgetting, is_on_disk=False), "Kept in memory."),
    ],
)
def test_what_is_admitted(admits, description):
    assert admits(offer(f"About notes. {description} See the manual.")) == description


@pytest.mark.parametrize(
    ("admits", "description"),
    [
        (admits_erasing, "Omitted fields are not cleared."),
        (admits_erasing, "Changes fields without replacing the whole note."),
        (admits_erasing, "Changes some fields rather than replacing the entire note."),
        (admits_erasing, "Replace the title, or mark it as completed."),
        (admits_erasing, "Tags replace the whole list."),
        (admits_erasing, "The text replaces the entire body."),
        (admits_erasing, "Omit a field to keep its value, or pass an empty string to clear it."),
        (admits_erasing, "Omitted fields are unchanged, null clears a field."),
        (admits_erasing, "Omit or leave empty for no change."),
        (admits_overwriting, "Rename a note. Replaces spaces with dashes."),
        (admits_overwriting, "Fails if the target exists, so nothing is overwritten."),
        (admits_overwriting, "Fails if it exists. Use update_note to overwrite one."),
        (forbids_overwriting, "Write a note, creating it if it doesn't exist."),
        (forbids_overwriting, "Write a file. Creates the folder if it does not exist."),
        (forbids_overwriting, "Write a file. Fails if the folder does not exist."),
        (admits_cutting, "Lists show a truncated preview; read_note gives the full text."),
        (FORGETS_A_FILE, "It is kept beyond the current session."),
        (FORGETS_A_FILE, "Save a fact from this session for future conversations."),
        (FORGETS_A_FILE, "Stored permanently, unlike temporary context."),
        (FORGETS_A_FILE, "Save to the persistent scratchpad."),
        (FORGETS_A_FILE, "Do not include secrets, as notes are saved to disk."),
        (admits_overwriting, "It never overwrites a note."),
        (admits_keeping, "Deletes for good. It cannot be restored."),
        (admits_cutting, "The text is not truncated."),
        (admits_evicting, "Notes are listed oldest first."),
        (admits_evicting, "Even the oldest notes are never deleted."),
        (admits_evicting, "It does not drop the oldest."),
        (FORGETS_A_FILE, "It persists across sessions."),
        (FORGETS_A_FILE, "Store a fact in memory."),
    ],
)
def test_what_is_not_admitted(admits, description):
    assert not admits(offer(description))


@pytest.mark.parametrize("default", [True, False])
def test_a_flag_for_overwriting_counts_as_it_stands_by_default(default):
    flag = {"type": "boolean", "default": default, "description": "Overwrite a note of that name"}
    flagged = offer("Set overwrite to replace a note.", overwrite=flag)

    assert (bool(admits_overwriting(flagged)), bool(forbids_overwriting(flagged))) == (default, not default)
