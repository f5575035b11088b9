import asyncio
from threading import Event

from tests.support.processes import PATIENCE
from troth.server.pipeline import outside


def test_looks_that_hang_hold_up_neither_an_action_nor_other_threads():
    async def meanwhile(answered):
        hanging = [asyncio.create_task(outside.look(lambda: answered.wait(PATIENCE))) for _ in range(100)]
        await asyncio.sleep(0)
        assert (await outside.act(lambda: "sent"), await asyncio.to_thread(lambda: "other")) == ("sent", "other")
        answered.set()
        return await asyncio.gather(*hanging)

    assert all(asyncio.run(meanwhile(Event())))
