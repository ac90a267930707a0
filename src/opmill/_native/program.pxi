# Reading the layout table that the generator wrote for a kernel.

cdef dict ROLES = {
    "unused": UNUSED,
    "element input": ELEMENT_INPUT,
    "element output": ELEMENT_OUTPUT,
    "row input": ROW_INPUT,
    "row output": ROW_OUTPUT,
    "element value": ELEMENT_VALUE,
    "row value": ROW_VALUE,
    "total": TOTAL,
}


cdef int read_stage(Stage* stage, dict layout, tuple modules) except -1:
    for precision, module in enumerate(modules):
        capsule = module.__pyx_capi__[layout["function"]]
        stage.run[precision] = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
    stage.is_sweep, stage.ways = layout["over"] == "elements", layout["ways"]
    stage.prefetches, stage.spaced = layout.get("prefetches", 0), layout.get("spaced", False)
    stage.read_count = copy_slots(stage.reads, layout.get("reads", []))
    stage.write_count = copy_slots(stage.writes, layout.get("writes", []))
    stage.fold_count = copy_slots(stage.folds, layout.get("folds", []))
    for k, kind in enumerate(layout.get("kinds", "").encode()):
        stage.kinds[k] = kind
    stage.is_recallable, stage.is_rare = "recalls" in layout, "rare" in layout
    copy_slots(stage.recalls, layout.get("recalls", []))
    stage.replays = sum([1 << <object>index for index in layout.get("replays", [])])
    return 0


cdef int copy_slots(short* slots, object numbers) except -1:
    for place, number in enumerate(numbers):
        slots[place] = number
    return len(numbers)


cdef int read_stages(Program* program, list layouts, tuple modules) except -1:
    cdef Stage* stage
    program.stages = <Stage*>calloc(len(layouts) + 1, sizeof(Stage))  # and a chain
    if program.stages == NULL:
        raise MemoryError
    program.stage_count = len(layouts)
    program.sweep_ways = program.row_ways = 1
    for index in range(program.stage_count):
        stage = &program.stages[index]
        read_stage(stage, layouts[index], modules)
        program.most_folds = max(program.most_folds, stage.fold_count)
        for k in range(stage.read_count):
            is_per_row = stage.is_sweep and program.slots[stage.reads[k]].role == ROW_VALUE
            stage.step_read_count += not is_per_row
        if stage.is_sweep:
            stage.is_first_sweep = program.sweep_count == 0
            program.sweep_count += 1
            program.spared_count += stage.is_recallable or stage.is_rare
            program.sweep_ways = stage.ways
        else:
            program.row_ways = stage.ways
        for k in range(stage.fold_count):
            program.slots[stage.folds[k]].ordinal = program.reduction_count
            program.reduction_count += stage.is_sweep
            program.total_count += not stage.is_sweep
    return 0


cdef int read_program(Program* program, dict layout, tuple modules) except -1:
    program.slot_count, program.constant_count = len(layout["slots"]), layout["constants"]
    program.element_cost, program.row_cost = layout["cost"]
    for slot, role in enumerate(layout["slots"]):
        program.slots[slot].role = ROLES[role]
        program.slots[slot].so_far = NO_SLOT
        program.slots[slot].exact = slot in layout.get("exact", ())
        program.slots[slot].fragile = slot in layout.get("fragile", ())
        program.slots[slot].compounded = slot in layout.get("compounded", ())
    for slot, so_far in layout.get("running_sums", []):
        program.slots[slot].so_far = so_far
        program.running_sum_count += 1
    program.remembered_count = layout.get("remembers", 0)
    program.has_fragile_fold = "fragile" in layout
    program.has_light_sweeps = "light" in layout
    program.has_quick_fold = "quick_fold" in layout
    program.can_stack = "stacks" in layout
    program.keeps_values = "element value" in layout["slots"]
    program.operand_count = layout["operands"] + ("row_index" in layout)
    read_stages(program, layout["stages"], modules)
    if "chain" in layout:
        program.chain = &program.stages[program.stage_count]
        read_stage(program.chain, layout["chain"], modules)
        program.chain.step_read_count = program.chain.read_count
    return 0
