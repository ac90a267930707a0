"""Which macro loops a formula, and the lines of options that it is given."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping

from opmill_codegen.algebra.graph import Level
from opmill_codegen.lowering.chains import Chain
from opmill_codegen.lowering.layout import Layout
from opmill_codegen.lowering.phases import carried_places
from opmill_codegen.lowering.stages import Stage


def loop_name(layout: Layout, stage: Stage) -> str:
    if layout.phases[stage]:
        return "run_in_phases"
    if layout.parts[stage]:
        return "run_in_parts"
    return "run_hastily" if layout.hasty_products(stage) else "run"


def loop_options(layout: Layout, stage: Stage) -> list[str]:
    parts, phases, reads = layout.parts[stage], layout.phases[stage], layout.step_reads(stage)
    words = ("".join(str(int(node in part.inputs)) for node in reads) for part in parts)
    of_parts = {
        "parts": json.dumps(",".join(words)),
        "holds": json.dumps("".join(str(at) * len(part.holds) for at, part in enumerate(parts))),
        "hasty": bool(layout.hasty_products(stage)),
    }
    options = {
        **(of_parts if parts or phases else {}),
        **({"phases": len(phases), "carries": len(carried_places(phases))} if phases else {}),
        "ways": layout.ways(stage),
        "constants": layout.constants_read(stage),
        "reads": len(reads),
        "row_reads": len(layout.row_reads(stage)),
        "writes": len(stage.outputs) + len(stage.passes_on),
        "folds": json.dumps(layout.fold_codes(stage)),
        "totals": bool(stage.totals),
        "prefetches": layout.prefetches(stage),
        "spaced": layout.is_spaced(stage),
        "hoists": layout.hoists(stage),
    }
    return _wrapped(options)


def chain_options(chain: Chain) -> list[str]:
    options = {
        "ways": chain.ways,
        "constants": max(map(chain.layout.constants_read, chain.stages)),
        "reads": len(chain.inputs),
        "writes": len(chain.outputs),
        "row_values": len(chain.row_values),
        "element_values": len(chain.element_values),
        "saves": json.dumps(chain.spell(chain.saved)),
        "prefetches": chain.prefetches,
    }
    return _wrapped(options)


def link_name(stage: Stage) -> str:
    return "link_sweep" if stage.level is Level.ELEMENT else "link_rows"


def link_options(chain: Chain, stage: Stage) -> list[str]:
    layout = chain.layout
    of_sweep = {
        "row_reads": json.dumps(chain.spell(layout.read_slots(stage, layout.row_reads(stage)))),
        "prefetches": chain.prefetches if stage is chain.fetcher else 0,
    }
    options = {
        "reads": json.dumps(chain.spell(layout.read_slots(stage, layout.step_reads(stage)))),
        "writes": json.dumps(chain.spell(layout.written_slots(stage))),
        "results": json.dumps(chain.spell(layout.fold_slots(stage))),
        "folds": json.dumps(layout.fold_codes(stage)),
        **(of_sweep if stage.level is Level.ELEMENT else {}),
    }
    return _wrapped(options)


def _wrapped(options: Mapping[str, object]) -> list[str]:
    text = ", ".join(f"{key}={value}" for key, value in options.items())
    return textwrap.wrap(text, 64, break_long_words=False)
