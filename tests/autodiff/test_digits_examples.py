import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize(
    ("example", "saved"), [("digits_scipy.py", []), ("digits_graph.py", ["learning_curve.png"])]
)
def test_the_example_learns_the_digits(example, saved, tmp_path):
    command = [sys.executable, EXAMPLES / example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"test accuracy ([\d.]+)%", done.stdout)[1]) >= 96
    assert [path.name for path in tmp_path.iterdir()] == saved
