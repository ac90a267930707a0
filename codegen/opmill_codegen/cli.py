"""The `opmill` command: its arguments, and how it fails."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import opmill
from opmill_codegen.compiler import BuildError
from opmill_codegen.errors import UsageError

_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="opmill", description=opmill.__doc__)
    parser.add_argument("--version", action="version", version=f"opmill {opmill.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    check = command("check", "validate specs, their gradients and examples, with no compiler")
    build = command("build", "generate, compile and verify a package of ops, and write its tests")
    for each in (check, build):
        each.add_argument("specs", nargs="+", type=Path, metavar="SPEC", help="a file or a folder")
    build.add_argument("--package", required=True, metavar="NAME", help="the name to import")
    build.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where it goes (default: here)"
    )
    generate = command("generate", "in a project, rewrite generated/ from specs/")
    generate.add_argument("--check", action="store_true", help="change nothing; fail if stale")
    new = command("new", "start a project for a pack, which `pip wheel` can build")
    new.add_argument("folder", type=Path, metavar="NAME", help="the folder, and the package's name")
    show = command("show", "list the ops, or print one with its derivatives")
    show.add_argument("name", nargs="?", metavar="OP", help="its name here or in another framework")
    show.add_argument(
        "--spec",
        dest="specs",
        action="append",
        type=Path,
        metavar="SPEC",
        help="look in this file or folder, and not in the catalogue",
    )
    command("info", "print the version, instruction set, threads, OpenMP and compiler")
    return parser


def _run(command: str, arguments: dict[str, object]) -> None:
    # Imported here, so that --help is quick and a broken install still gets a plain message.
    from opmill_codegen import commands

    getattr(commands, command)(**arguments)
    sys.stdout.flush()


def _message(error: Exception) -> str:
    if isinstance(error, opmill.SpecError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"opmill: {error.filename}: {error.strerror}"
    if isinstance(error, UsageError | BuildError | OSError | ImportError):
        return f"opmill: {error}"
    return f"opmill: internal error, {error!r}. PYTHONDEVMODE=1 shows where it happened."


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(arguments.pop("command"), arguments)
    except KeyboardInterrupt:
        print("opmill: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        print(_message(error), file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
