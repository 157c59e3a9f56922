import math

import pytest

from kernelcheck.numeric import formula_gram


@pytest.fixture(params=["numpy", "compiled"])
def path(request, monkeypatch):
    """Runs the test once on each way of computing tiles, whatever the size of the job."""
    monkeypatch.setattr(
        formula_gram, "WORTH_COMPILING", 0 if request.param == "compiled" else math.inf
    )
    return request.param
