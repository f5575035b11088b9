"""Read a contract, and judge payloads by it."""

from troth.contract.loader import load
from troth.contract.manifest import Contract
from troth.contract.problem import ContractError, Problem
from troth.contract.verdict import Verdict, validate, validate_result

__all__ = ["Contract", "ContractError", "Problem", "Verdict", "load", "validate", "validate_result"]
