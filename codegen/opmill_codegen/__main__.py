"""`python -m opmill_codegen` is the `opmill` command."""

from opmill_codegen.cli import main

raise SystemExit(main())
