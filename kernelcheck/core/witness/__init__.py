"""Refutations: exact points, checked in exact and ball arithmetic."""

from kernelcheck.core.witness.certificate import Witness, certify, certify_json
from kernelcheck.core.witness.membership import WitnessError

__all__ = ["Witness", "WitnessError", "certify", "certify_json"]
