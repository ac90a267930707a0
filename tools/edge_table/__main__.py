"""Print a Markdown table of edge cases against the installed libraries."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

from .cases import Answer, Case, ask_opmill, read_cases
from .rivals import RIVALS

PAGE = Path(__file__).parents[2] / "docs" / "numerics.md"
_TABLE_IN_PAGE = re.compile(r"(?<=<!-- edge table -->\n).*(?=<!-- end -->)", re.DOTALL)
_RIGHT, _ABSENT = "right", ""


def _verdict(case: Case, answer: Answer | None) -> str:
    return _ABSENT if answer is None else case.fault(answer) or _RIGHT


def _score(verdicts: list[str]) -> str:
    return f"**{verdicts.count(_RIGHT)} of {len(verdicts) - verdicts.count(_ABSENT)}**"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def table() -> str:
    cases = sorted((case for case in read_cases() if not case.convention), key=str)
    libraries = {"opmill": ask_opmill, **RIVALS}
    columns = [[_verdict(case, ask(case)) for case in cases] for ask in libraries.values()]
    titles = [f"`{case.op}`, {case.dtype}: {case.title}" for case in cases]
    rows = [
        ("Case", *libraries),
        ["---"] * (1 + len(libraries)),
        *zip(titles, *columns, strict=True),
        ("**Right**", *map(_score, columns)),
    ]
    return "".join(map(_line, rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.edge_table", description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"also put it in docs/{PAGE.name}")
    should_write = parser.parse_args().write
    text = table()
    print(text, end="")
    if should_write:
        PAGE.write_text(_TABLE_IN_PAGE.sub(lambda _: text, PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
