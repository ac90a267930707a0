"""Runs the generated tests of the package in the given folder, without pytest."""

import sys
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest

from opmill._load import import_folder
from opmill_codegen.rendering.planned_tests import planned_tests
from opmill_codegen.testing.tester import Tester


def _failures(package: Path) -> list[str]:
    failures = []
    for name in import_folder(package).__all__:
        tester = Tester(package.name, name)
        try:
            for test in planned_tests(tester.spec):
                with suppress(SkipTest):
                    getattr(tester, test.method)(*test.arguments)
        except AssertionError as failure:
            failures.append(str(failure))
        except Exception as error:
            failures.append(f"{name}: its tests raised {error!r}")
    return failures


sys.exit("\n".join(_failures(Path(sys.argv[1]))) or None)
