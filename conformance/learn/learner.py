"""The order of the experiments."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from troth.conformance.learn.constants import independent_sets
from troth.conformance.learn.coverage import drop_listings_that_need_items, measure_ceilings
from troth.conformance.learn.durability import learn_durability
from troth.conformance.learn.exploring import Explorer
from troth.conformance.learn.habits import learn_habits, note_kept_revisions, provoke_refusals
from troth.conformance.learn.knowledge import Knowledge
from troth.conformance.learn.lab import Lab, OutOfTime
from troth.conformance.learn.looking import seen_specimen
from troth.conformance.learn.offers import offers_of
from troth.conformance.learn.specimens import Collection, NotUnderstood
from troth.conformance.learn.survey import survey
from troth.conformance.learn.unkept import unkept_collection
from troth.contract.draft.files import TOOL_NAME

_SHARE_FOR_EXPLORING = 0.45
_OUT_OF_TIME = "the time for learning was up before it was tried"


async def experiment(lab: Lab, say: Callable[[str], None]) -> Knowledge:
    listed = (each for name, each in lab.client.tools.items() if TOOL_NAME.fullmatch(name) and each.get("name") == name)
    known, seconds = Knowledge([offer for each in listed for offer in offers_of(each)]), lab.ends - time.monotonic()
    explorer = Explorer(lab, known, say, time.monotonic() + seconds * _SHARE_FOR_EXPLORING)
    with suppress(OutOfTime):
        await _explore(lab, known, explorer)
    lab.ends = time.monotonic() + seconds * (1 - _SHARE_FOR_EXPLORING)
    # What worked only because of something that a tool has set meanwhile would fail in the checks.
    await lab.reset()
    for collection in explorer.collections:
        with suppress(NotUnderstood, OutOfTime):
            await drop_listings_that_need_items(lab, collection)
    for collection in explorer.collections:
        say(f"how {collection.name} read back")
        try:
            with known.own_faults_noted():
                await _finish(lab, known, collection)
        except (NotUnderstood, OutOfTime) as error:
            known.reasons |= dict.fromkeys(collection.labels, str(error) or _OUT_OF_TIME)
    say("what a restart keeps")
    lab.ends = math.inf
    await learn_durability(lab, known)
    for label in (each.label for each in known.offers):
        usual = "no call that was tried wrote or showed an item" if label in explorer.tried else _OUT_OF_TIME
        known.reasons[label] = lab.silent.get(label) or known.reasons.get(label) or usual
    return known


async def _explore(lab: Lab, known: Knowledge, explorer: Explorer) -> None:
    await explorer.explore()
    with suppress(NotUnderstood):
        known.surveys |= [] if explorer.collections else [await unkept_collection(lab, known.offers)]
    if not (explorer.collections or known.surveys):
        # Names and descriptions may mislead.
        known.offers[:] = [replace(each, is_taken_at_its_word=False) for each in known.offers]
        await explorer.explore()


async def _finish(lab: Lab, known: Knowledge, collection: Collection) -> None:
    if collection.parent and collection.parent not in known.surveys:
        raise NotUnderstood(f"its items lie inside {collection.parent.name}, which were not understood")
    before = collection.labels
    await seen_specimen(lab, collection)
    sets = await independent_sets(lab, collection)
    collection.operations = [each for each in collection.operations if each.kind != "set" or each in sets]
    await note_kept_revisions(lab, collection)
    await learn_habits(lab, collection)
    found = await survey(lab, collection)
    await measure_ceilings(lab, collection)
    await provoke_refusals(lab, collection)
    known.surveys[collection] = found
    for label in before:
        known.reasons[label] = f"it is about {collection.name}, but could not be declared beside their other tools"
