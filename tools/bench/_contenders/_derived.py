"""A user's pack, whose specs leave every gradient to be derived."""

from pathlib import Path

import opmill

from .._cases import Case, Data
from . import Call
from ._opmill import bind


def calls(case: Case, data: Data) -> list[Call]:
    pack = opmill.load(Path(__file__).with_name("derived.yaml"))
    return [bind(getattr(pack, case.op), case, data)]
