"""The commands about claims."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelcheck.cli.exits import status_of
from kernelcheck.cli.options import Domain, Json, Params, Seed


def check(
    claim: Annotated[str, Argument(metavar="FORMULA|FILE")],
    domain: Domain = None,
    params: Params = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS")] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> int:
    """Prove or refute that a formula is a kernel."""
    if re.search(r"(?i)\.jsonl$", claim):
        from kernelcheck.io.records import read_claims
        from kernelcheck.verdict.batch import check_many

        records = read_claims(Path(claim))
        outcomes = []
        for record in records:
            if record.error:
                print(json.dumps({"id": record.id, "error": record.error}), flush=True)
                outcomes.append("error")
        good = [record.fields for record in records if not record.error]
        for answer in check_many(good, timeout=timeout, jobs=jobs, seed=seed):
            print(json.dumps(answer), flush=True)
            outcomes.append(answer.get("verdict", "error"))
        return status_of(outcomes)
    from kernelcheck.kernel import Kernel
    from kernelcheck.verdict.checker import check as decide

    verdict = decide(Kernel(claim, domain or "R^d", params or ()), seed=seed, timeout=timeout)
    print(json.dumps(verdict.as_json()) if as_json else verdict)
    return status_of([verdict.verdict])
