"""Whether the server means its items to outlast it."""

from contextlib import suppress

from troth.conformance.client.target import Unreachable
from troth.conformance.learn.admissions import admits_forgetting
from troth.conformance.learn.knowledge import Knowledge
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import look, seen_specimen
from troth.conformance.learn.specimens import NotUnderstood


async def learn_durability(lab: Lab, known: Knowledge) -> None:
    """A server that keeps nothing on disk promises nothing. One that writes an item there has to give it back."""
    written = {}
    for collection in known.surveys:
        with suppress(NotUnderstood):
            written[collection] = (await seen_specimen(lab, collection))[0], lab.stores
    specimens = {each: specimen for each, (specimen, store) in written.items() if store == lab.stores}
    if not specimens:
        known.is_durable = any(each.creations[0].answer.changed_files for each in known.surveys.values())
        return
    replica = lab.client.replicas[0]
    await replica.stop()
    on_disk = {each for each, specimen in specimens.items() if lab.is_on_disk(specimen.name)}
    try:
        await lab.client.start(replica)
    except Unreachable:
        known.is_durable = True
        return
    kept = {each for each, specimen in specimens.items() if await look(lab, each.finder, specimen)}
    lost = specimens.keys() - kept
    admissions = {each: admits_forgetting(each.creator.offer, is_on_disk=each in on_disk) for each in lost}
    by_design = set(filter(admissions.get, lost))
    known.is_durable = bool((kept | on_disk) - by_design)
    for collection in by_design if known.is_durable else ():
        del known.surveys[collection]
        known.reasons |= dict.fromkeys(
            collection.labels, "its items are not meant to outlast a restart, unlike the others"
        )
    known.surveys = {
        each: found for each, found in known.surveys.items() if not each.parent or each.parent in known.surveys
    }
    for each in (each for each in specimens if each in by_design & on_disk):
        lab.note(f"{each.name} are gone after a restart, as {each.creator.offer.label} says: {admissions[each]}")
    if not (known.is_durable or on_disk):
        lab.note("It keeps nothing on disk, so all is gone after a restart. If it should, point its data at {tmp}.")
