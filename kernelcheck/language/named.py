"""The kernels that a formula may call by name, as in `gaussian(x, y, l=2)`."""

from __future__ import annotations

from kernelcheck.language.parser import Template

NAMED_KERNELS: dict[str, Template] = {}
