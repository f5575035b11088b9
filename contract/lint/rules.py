"""Every rule that needs only the contract."""

from troth.contract.documents.jsonfiles import read_json
from troth.contract.format.folder import Folder
from troth.contract.format.manifest import Contract
from troth.contract.lint.clients import client_notes
from troth.contract.lint.examples import mislabelled
from troth.contract.lint.findings import MANIFEST, Note
from troth.contract.lint.operations import confused_operations
from troth.contract.lint.paths import dead_paths
from troth.contract.lint.results import unfit_outputs
from troth.contract.lint.sizes import unsampled_arguments
from troth.contract.lint.words import guesses, undeclared_codes


def notes_on(contract: Contract) -> list[Note]:
    folder = Folder(contract.folder)
    manifest = read_json(folder.file(MANIFEST))
    return [
        *dead_paths(contract, manifest),
        *undeclared_codes(contract, manifest),
        *mislabelled(contract, folder),
        *unfit_outputs(contract),
        *confused_operations(contract),
        *unsampled_arguments(contract),
        *guesses(manifest),
        *client_notes(contract, folder),
    ]
