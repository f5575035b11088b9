"""Stalled files bring a race about that would not happen by chance."""

import asyncio
import sys
import time

import pytest

from troth.conformance.client.file_leases import files_stalled

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")


def add_in_place(file, word):
    file.write_text(file.read_text() + word)


def add_by_rename(file, word):
    (new := file.with_name(word)).write_text(file.read_text() + word)
    new.replace(file)


@pytest.mark.parametrize("add", [add_in_place, add_by_rename])
def test_writers_that_come_one_after_the_other_read_the_same_state(tmp_path, monkeypatch, add):
    monkeypatch.setattr("troth.conformance.client.file_leases._STALL_SECONDS", 0.5)
    (file := tmp_path / "store").write_text("")

    def later():
        time.sleep(0.05)
        add(file, "b")

    async def race():
        async with files_stalled([tmp_path]):
            await asyncio.gather(asyncio.to_thread(add, file, "a"), asyncio.to_thread(later))

    asyncio.run(race())

    assert file.read_text() in ("a", "b")
