"""A task of the owner's that has no next action has its title as one."""

import pytest

from tests.server.test_owner_actions import act, shown
from tests.support.activities import fresh, task
from tests.support.stores import only_on

pytestmark = only_on("sqlite")


def text_of(owner, item):
    effective = shown(owner, item)["effective"]
    return effective["title"], effective["nextAction"]


@pytest.mark.parametrize(
    ("next_action", "changes", "expected"),
    [
        ("Weed", [{"overrides": {"title": "Hoe"}}], ("Hoe", "Hoe")),
        ("Weed", [{"overrides": {"title": "Hoe"}}, {"overrides": {"title": "Dig"}}], ("Dig", "Dig")),
        ("Weed", [{"overrides": {"title": "Hoe"}}, {"resetOverrides": ["title"]}], ("Weed", "Weed")),
        ("Weed", [{"overrides": {"title": "Hoe", "nextAction": "Weed"}}], ("Hoe", "Weed")),
        ("Weed", [{"overrides": {"title": "Hoe"}, "resetOverrides": ["nextAction"]}], ("Hoe", "Weed")),
        ("Kneel", [{"overrides": {"title": "Hoe"}}], ("Hoe", "Kneel")),
    ],
)
def test_a_next_action_that_only_repeats_the_title_follows_it(owner, next_action, changes, expected):
    act(owner, "create_activity", **(own := {"id": fresh(), "title": "Weed"}), nextAction=next_action, section="focus")
    for change in changes:
        assert act(owner, "update_activity", id=own["id"], **change)["ok"]
    assert text_of(owner, own) == expected


def test_renaming_a_proposal_leaves_its_next_action_to_the_agent(owner):
    owner.publish(item := task(title="Weed", nextAction="Weed"))
    act(owner, "update_activity", id=item["id"], overrides={"title": "Hoe"})
    assert shown(owner, item)["userOverrides"] == {"title": "Hoe"}
