"""Running opmill's command, and Python, as a user does."""

import os
import subprocess
import sys

OPMILL = [sys.executable, "-m", "opmill_codegen"]
SQUARE = "square_it:\n  inputs: {x: float}\n  forward: x * x\n"
CUBE = SQUARE.replace("x * x", "x * x * x")
NO_COMPILER = {"CC": "no-such-compiler"}


def run(command, cwd, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def output_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def complaint_of(done):
    assert done.returncode != 0, done.stdout
    assert "Traceback" not in done.stderr
    assert "internal error" not in done.stderr
    return done.stderr


def opmill(*words, cwd, **variables):
    return run([*OPMILL, *map(str, words)], cwd, **variables)


def python(code, cwd, **variables):
    return run([sys.executable, "-B", "-c", code], cwd, **variables)


def snapshot(folder):
    """Each file's content, apart from bytecode and a build's work folder."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in paths if not {"__pycache__", ".opmill"} & set(path.parts))
    return {path.as_posix(): (folder / path).read_bytes() for path in kept}
