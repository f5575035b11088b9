"""A store that acknowledges each create and keeps none. No experiment can show an item of it."""

from troth.conformance.learn.discovering import working_creator
from troth.conformance.learn.hints import is_about, nouns_of, seems_to_read, verbs_of
from troth.conformance.learn.lab import Lab
from troth.conformance.learn.looking import create
from troth.conformance.learn.offers import Offer
from troth.conformance.learn.recipes import Recipe, send
from troth.conformance.learn.specimens import Collection, NotUnderstood, Operation, Sight, View
from troth.conformance.learn.survey import Reading, Survey


async def unkept_collection(lab: Lab, offers: list[Offer]) -> tuple[Collection, Survey]:
    """As three tools with one noun present it: one creates, one lists, and one deletes. Raises NotUnderstood."""
    for creator in (each for each in offers if "create" in verbs_of(each) and nouns_of(each)):
        kin = [each for each in offers if nouns_of(each) and is_about(each, "", creator)]
        listers = [each for each in kin if seems_to_read(each) and not any(e.is_required for e in each.slots)]
        if not (listers and any(verbs_of(each) == {"delete"} for each in kin)):
            continue
        collection = await working_creator(lab, Recipe.plain(lab, creator), None, None)
        view = View(Recipe.plain(lab, listers[0]))
        before, specimen, after = (
            await send(lab, view.recipe),
            await create(lab, collection),
            await send(lab, view.recipe),
        )
        if before.text == after.text and not (
            after.seems_refused or specimen.answer.seems_refused or specimen.answer.changed_files
        ):
            evidence = "it acknowledged a new item, and neither a read nor a file changed"
            fields = {slot: name for name, slot in collection.fields.items()}
            collection.operations = [Operation(collection.creator, "create", specimen.answer, evidence, fields=fields)]
            collection.views = [view]
            return collection, Survey([Reading(view, Sight(after.text, None, after), {"occurs": []})], [specimen])
    raise NotUnderstood("")
