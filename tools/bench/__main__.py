"""Measure opmill's speed. Each command prints a Markdown table."""

import argparse
import sys
import time

from . import _bandwidth, _process, _report, _studies, _sweep, _table
from ._contenders import TITLES
from ._options import Options

_QUIET_LOAD = 0.05
_COMMANDS = {
    "table": _table.table,
    "sweep": _sweep.sweep,
    "bandwidth": _bandwidth.bandwidth,
    "model": _studies.model,
    "busy": _studies.busy,
    "derived": _studies.derived,
    "scaling": _studies.scaling,
}


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    section = args.command
    if args.command == "sweep" and len(args.contenders) == 1:
        section = "cliffs"
    if args.write:
        _check_writable(parser, args, section)
    _process.keep_cpus(args.threads)

    contenders = [name for name in TITLES if name in args.contenders]
    options = Options(args.patterns, args.rounds, contenders, args.seed, args.count)
    report, load = _run(args.command, options)
    text = f"{report.text}\n\n{_report.machine()} Other processes took {load:.0%} of the CPU time."
    print(text)
    if load > _QUIET_LOAD:
        print("warning: the machine was busy, which stalls threaded calls", file=sys.stderr)
    if report.failed:
        raise SystemExit("some cases failed" + (", so nothing was written" if args.write else ""))
    if args.write:
        _report.write_section(section, text)
    if args.write and args.command == "table":
        from . import _chart  # matplotlib is slow to import

        _chart.save(report.results, _report.PAGE.with_suffix(".svg"))


def _run(command: str, options: Options) -> tuple[_report.Report, float]:
    """The report, and the share of the CPUs that other processes took meanwhile."""
    started, foreign_before = time.monotonic(), _process.foreign_cpu_seconds()
    report = _COMMANDS[command](options)
    foreign = max(0, _process.foreign_cpu_seconds() - foreign_before)
    return report, foreign / (time.monotonic() - started) / _process.cpu_count()


def _check_writable(
    parser: argparse.ArgumentParser, args: argparse.Namespace, section: str
) -> None:
    if args.command == "table" and not set(args.contenders) > {"opmill"}:
        parser.error("table --write needs opmill and at least one peer")
    try:
        _report.around_section(_report.PAGE.read_text("utf-8"), section)
    except (OSError, LookupError) as error:
        parser.error(str(error))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.set_defaults(contenders=[], seed=None, count=0)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, function in _COMMANDS.items():
        _add_shared(commands.add_parser(name, help=function.__doc__, description=function.__doc__))
    for name in ("table", "sweep"):
        commands.choices[name].add_argument(
            "--contenders", nargs="+", choices=TITLES, default=list(TITLES), help="default: all"
        )
    sweep = commands.choices["sweep"]
    sweep.add_argument("--seed", type=int, help="draw new shapes instead of the fixed grid")
    sweep.add_argument(
        "--count", type=_positive, default=24, help="shapes to time against peers (%(default)s)"
    )
    return parser


def _add_shared(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "-k",
        dest="patterns",
        metavar="WORDS",
        action="append",
        default=[],
        help="only cases whose label holds all these words; repeat for alternatives",
    )
    command.add_argument(
        "--rounds", type=_positive, default=7, help="timed rounds of each case (%(default)s)"
    )
    command.add_argument(
        "--threads", type=_positive, default=_process.cpu_count(), help="CPUs to use (%(default)s)"
    )
    command.add_argument("--write", action="store_true", help="put the table in docs/speed.md")


if __name__ == "__main__":
    main()
