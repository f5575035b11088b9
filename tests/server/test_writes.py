import json

import pytest

from tests.support.activities import PUBLISH, READ, code, fresh, message, reply, request, task
from troth.contract import load

CONTRACT = load()
LIMIT = CONTRACT.tool(PUBLISH).max_bytes.limit


def padded_to(size, arguments):
    """Padded with two-byte letters, so that counting characters would come out short."""
    recommendation = arguments["activities"][0]["recommendation"] = {"section": "focus", "reason": ""}
    room = size - len(json.dumps(arguments, ensure_ascii=False, separators=(",", ":")).encode())
    recommendation["reason"] = "é" * (room // 2) + "x" * (room % 2)
    return arguments


def test_a_publish_is_read_back_as_it_was_sent(surface):
    first, second = task(f"a{fresh()}"), reply(f"b{fresh()}", recommendation={"section": "focus"})
    sent = surface.request(second, first)
    receipt = surface.call(PUBLISH, sent)

    assert receipt["requestId"] == sent["requestId"]
    assert receipt["revision"] == sent["expectedRevision"] + 1
    assert receipt["activityIds"] == [second["id"], first["id"]]
    untouched = {"userState": "available", "userOverrides": {}}
    assert surface.read(activityIds=receipt["activityIds"])["activities"] == [
        {"id": first["id"], "proposal": first, "effective": first | {"section": "optional"}} | untouched,
        {"id": second["id"], "proposal": second, "effective": second | {"section": "focus"}} | untouched,
    ]


def test_an_update_replaces_one_proposal_whole_and_leaves_the_others(api):
    changed, bystander = task(f"a{fresh()}", detail="Goes away"), task(f"b{fresh()}")
    api.publish(changed, bystander)
    api.publish(task(changed["id"]))
    assert api.stored(changed["id"], bystander["id"]) == [task(changed["id"]), bystander]


def test_each_error_comes_before_the_next_in_the_order(surface):
    item = task()
    used = surface.request(item)
    revision = surface.call(PUBLISH, used)["revision"]
    faulty = request(reply(item["id"], title=""), revision=revision + 5, key=used["requestId"])

    assert code(surface.call(PUBLISH, padded_to(LIMIT + 1, faulty))) == "payload-too-large"
    del faulty["activities"][0]["recommendation"]
    assert code(surface.call(PUBLISH, faulty)) == "invalid-input"
    faulty["activities"][0]["title"] = "Mended"
    assert code(surface.call(PUBLISH, faulty)) == "idempotency-conflict"
    faulty["requestId"] = fresh()
    assert code(surface.call(PUBLISH, faulty)) == "revision-conflict"
    faulty["expectedRevision"] = revision
    assert code(surface.call(PUBLISH, faulty)) == "immutable-field"
    faulty["activities"] = [item]
    assert surface.call(PUBLISH, faulty)["revision"] == revision + 1


def test_the_byte_limit_counts_compact_utf8_and_not_what_was_on_the_wire(surface):
    assert code(surface.call(PUBLISH, padded_to(LIMIT + 1, surface.request(task())))) == "payload-too-large"
    assert code(surface.call(PUBLISH, padded_to(LIMIT, surface.request(task())))) is None


def test_a_replay_gives_the_first_receipt_after_later_writes_on_any_surface(api, surface):
    item = task()
    sent = api.request(item)
    receipt = api.call(PUBLISH, sent)
    later = api.publish(item | {"title": "Later"})

    respelled = json.dumps(sent, sort_keys=True, separators=(" ,  ", " : ")).replace("hose", r"h\u006fse")
    assert surface.call(PUBLISH, respelled.encode()) == receipt
    assert api.read(activityIds=[])["revision"] == later["revision"]
    assert api.stored(item["id"]) == [item | {"title": "Later"}]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda sent: {"expectedRevision": sent["expectedRevision"] + 1}, id="revision"),
        pytest.param(lambda sent: {"activities": sent["activities"][::-1]}, id="order"),
        pytest.param(lambda sent: {"activities": [each | {"detail": ""} for each in sent["activities"]]}, id="field"),
    ],
)
def test_a_key_cannot_be_used_for_other_input(api, change):
    sent = api.request(task(), task())
    receipt = api.call(PUBLISH, sent)
    assert code(api.call(PUBLISH, sent | change(sent))) == "idempotency-conflict"
    assert api.call(PUBLISH, sent) == receipt


def test_only_the_current_revision_is_accepted(api):
    api.publish(task())
    current = api.publish(task())["revision"]
    for other in (0, current - 1, current + 1, 2**53 - 1):
        assert code(api.call(PUBLISH, request(task(), revision=other))) == "revision-conflict"
    assert api.publish(task())["revision"] == current + 1


def test_a_batch_that_fails_at_its_last_item_saves_nothing_and_leaves_its_key_unused(api):
    updated, anchored = task(f"a{fresh()}"), reply(f"b{fresh()}")
    api.publish(updated, anchored)
    created = [task() for _ in range(48)]
    sent = api.request(updated | {"title": "New"}, *created, anchored | {"sources": [message(chatId="other")]})

    refusal = api.call(PUBLISH, sent)
    assert code(refusal) == "immutable-field"
    assert refusal["error"]["message"].startswith("$.activities[49].sources[0].chatId: ")
    assert api.stored(*(each["id"] for each in sent["activities"])) == [updated, anchored]
    assert code(api.call(PUBLISH, sent | {"activities": created})) is None


@pytest.mark.parametrize("change", CONTRACT.changes, ids=lambda change: change.name)
def test_an_example_change_is_allowed_or_refused_as_labelled(api, change):
    own = {"id": fresh()}
    assert code(api.publish(change.before | own)) is None
    assert code(api.publish(change.after | own)) == (None if change.allowed else "immutable-field")
    assert api.stored(own["id"]) == [(change.after if change.allowed else change.before) | own]


def test_the_http_status_follows_the_code(api):
    assert api.post(PUBLISH, api.request(task())).status_code == 200
    assert api.post(READ, {"limit": 0}).status_code == 400
    assert api.post(PUBLISH, request(task(), revision=0)).status_code == 409
    assert api.post(PUBLISH, padded_to(LIMIT + 1, request(task()))).status_code == 413
