"""What a search tried, for the verdict that has neither a proof nor a witness."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Evidence:
    """`smallest_relative_eigenvalue` is the least λmin/λmax of the random matrices, in float64."""

    seed: int = 0
    strategies: tuple[str, ...] = ()
    dimensions: tuple[int, ...] = ()
    parameter_values: int = 0
    matrices: int = 0
    most_points: int = 0
    random_matrices: int = 0
    smallest_relative_eigenvalue: float | None = None
    note: str = ""

    def as_json(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    def __str__(self) -> str:
        lines = [self.note] if self.note else []
        if self.matrices:
            sizes = self.dimensions
            scope = f"up to {self.most_points} points"
            if sizes:
                scope += f", d = {sizes[0]}" + (f" to {sizes[-1]}" if sizes[1:] else "")
            if self.parameter_values > 1:
                scope += f", {self.parameter_values} choices of the parameters"
            lines.append(
                f"No witness in {self.matrices} Gram matrices ({scope}; seed {self.seed})."
            )
        if self.strategies:
            lines.append(f"Tried: {'; '.join(self.strategies)}.")
        if self.smallest_relative_eigenvalue is not None:
            lines.append(
                f"The smallest eigenvalue of {self.random_matrices} random matrices was "
                f"{self.smallest_relative_eigenvalue:.2g} times the largest, in float64."
            )
        return "\n".join(lines)
