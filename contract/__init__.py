"""Read a contract, and judge payloads by it."""

from troth.contract.documents.problem import ContractError, Problem
from troth.contract.format.loader import load
from troth.contract.format.manifest import Contract
from troth.contract.validation.verdict import Verdict, validate, validate_result

__all__ = ["Contract", "ContractError", "Problem", "Verdict", "load", "validate", "validate_result"]
