import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_does_its_job_outside_the_checkout(tmp_path):
    site = tmp_path / "site"

    def run(*args):
        done = subprocess.run(
            args,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    home = run(sys.executable, "-c", "import kernelcheck; print(kernelcheck.__path__[0])")
    assert Path(home.strip()) == site / "kernelcheck"
    assert (site / "kernelcheck" / "py.typed").exists()
    printed = run(site / "bin" / "kernelcheck", "check", "gaussian(x, y)", "--html", "page.html")
    assert printed.startswith("proved")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("@media print", "<math", "<svg"))
