"""Waits of an app's own."""

import asyncio

from tests.support.activities import fresh
from tests.support.apps import STDIO
from troth.server import App, NotYet
from troth.server.pipeline.waiting import WaitChannel


def waiting(tracker, channel=None, **arguments):
    action = tracker.pipeline.actions["wait_for_notes"]
    return tracker.pipeline.call(
        action, {"project": "a", "reader": "bob", "seconds": 0} | arguments, STDIO, channel=channel
    )


def test_a_tag_narrows_what_a_wait_gives(start):
    def post_note(request, call):
        call.log().append(key := fresh(), {"id": key, "text": request["text"]}, [request["text"]])
        return {"id": key}

    tracker = start(post_note=post_note, wait_for_notes=lambda request, call: call.page(tag=request["reader"]))
    for text in ("ann", "bob", "ann"):
        tracker("post_note", requestId=fresh(), project="a", text=text)
    assert [[each["text"] for each in tracker.run(waiting(tracker)).body["notes"]] for _ in range(2)] == [["bob"], []]


def test_what_a_wait_puts_back_overwrites_no_later_write(start):
    def post_note(request, call):
        known = call.collection("queue").get("jobs")
        call.collection("queue").put({"id": "jobs", "all": [*(known.value["all"] if known else ()), request["text"]]})
        return {"id": "x"}

    def take_all(request, call):
        if not (jobs := call.collection("queue").get("jobs").value["all"]) and not call.wait.is_over:
            raise NotYet
        call.collection("queue").put({"id": "jobs", "all": []})
        return {"notes": [{"id": each, "text": each} for each in jobs]}

    tracker = start(post_note=post_note, wait_for_notes=take_all, app=App("tracker", __file__, collections=["queue"]))
    for later, expected in ((None, ["first"]), ("second", ["second"])):
        tracker("post_note", requestId=fresh(), project="a", text="first")
        tracker.run(waiting(tracker, WaitChannel(on_reply=(tells := []).append)))
        if later:
            tracker("post_note", requestId=fresh(), project="a", text=later)

        async def undelivered_then_again(tell=tells[0]):
            tell(False)
            return await waiting(tracker)

        assert [each["text"] for each in tracker.run(undelivered_then_again()).body["notes"]] == expected


def test_a_reply_that_is_held_up_holds_up_no_wait_in_another_parent(start):
    tracker, tells = start(), []

    async def story():
        outcomes = [await waiting(tracker, WaitChannel(on_reply=tells.append), project=each) for each in "ab"]
        for tell in tells:
            tell(True)
        await asyncio.sleep(0)
        return [each.body for each in outcomes]

    assert tracker.run(story()) == [{"notes": []}] * 2
