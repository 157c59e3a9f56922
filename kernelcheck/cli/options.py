"""The options that several commands share."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of every random choice.")]
Domain = Annotated[
    str | None,
    Option(
        "--domain", metavar="SET", help="Where points lie: R^2, [0,1], S^2, Z, …  [default: R^d]"
    ),
]
Params = Annotated[
    list[str] | None,
    Option(
        "--param",
        metavar="CONDITION",
        help="A condition, such as '0 < a <= 2' or 'l = 1'. Repeat it for each.",
    ),
]
