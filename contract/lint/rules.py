"""Every rule that needs only the contract."""

from troth.contract.folder import Folder
from troth.contract.jsonfiles import read_json
from troth.contract.lint.clients import client_notes
from troth.contract.lint.examples import mislabelled
from troth.contract.lint.findings import MANIFEST, Note
from troth.contract.lint.paths import dead_paths
from troth.contract.lint.words import guesses, undeclared_codes
from troth.contract.manifest import Contract


def notes_on(contract: Contract) -> list[Note]:
    folder = Folder(contract.folder)
    manifest = read_json(folder.file(MANIFEST))
    return [
        *dead_paths(contract, manifest),
        *undeclared_codes(contract, manifest),
        *mislabelled(contract, folder),
        *guesses(manifest),
        *client_notes(contract, folder),
    ]
