import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def csv(tmp_path):
    """Writes columns to a new CSV file, and gives its name."""

    def write(**columns):
        name = f"table{len(list(tmp_path.iterdir()))}.csv"
        rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
        (tmp_path / name).write_text("\n".join(",".join(map(str, r)) for r in [columns, *rows]))
        return name

    return write
