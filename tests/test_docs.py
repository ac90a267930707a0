"""Each page's examples run, top to bottom, in a folder of their own."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SAVED_AS = re.compile(r"# (\S+\.yaml)\n")


def statements(language, text):
    """The Python that does what a reader would do with this block."""
    if language == "python":
        yield text
    elif language == "yaml" and (name := SAVED_AS.match(text)):
        yield f"__import__('pathlib').Path({name[1]!r}).write_text({text!r}, 'utf-8')"
    elif language == "sh":
        for line in text.splitlines():
            if line.startswith("opmill "):
                words = shlex.split(line, comments=True)[1:]
                command = [sys.executable, "-m", "opmill_codegen", *words]
                yield f"__import__('subprocess').run({command!r}, check=True)"


def script_of(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return "\n".join(line for block in blocks for line in statements(*block))


@pytest.mark.parametrize("page", list(filter(script_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text(script_of(page), "utf-8")
    environment = os.environ | {"OPMILL_CACHE": str(tmp_path / "cache"), "OPMILL_BUILD_ISA": ""}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo_learns_the_digits():
    demo = [sys.executable, ROOT / "examples" / "softmax_classifier.py"]
    printed = subprocess.run(demo, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"test accuracy ([\d.]+)%", printed)[1]) >= 95
