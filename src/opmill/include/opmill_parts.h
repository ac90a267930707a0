/* The parts of a formula that read only inputs which may be broadcast. A part's values are held
 * while its inputs stand still. If they move alike in every group, the first group lists them,
 * as far as there is room. Only opmill_loop.h includes this.
 */
#ifndef OPMILL_PARTS_H
#define OPMILL_PARTS_H

enum { OM_MOST_PARTS = 8, OM_LISTED_BYTES = 65536 };

typedef struct {
    int is_due, moves_by_step, moves_by_group;
    ptrdiff_t listed_steps;
} om_part;

typedef struct {
    om_part each[OM_MOST_PARTS];
    ptrdiff_t steps_in_group;
} om_parts;

/* `reads` has a word for each part, with a 1 for each stream that it reads and a 0 for the others. */
OM_INLINE void om_start_parts(om_parts *parts, int count, const om_tile *t, const char *reads,
                              int read_count, ptrdiff_t room) {
    parts->steps_in_group = 0;
    OM_EACH(index, count) {
        om_part part = {1};
        OM_EACH(k, read_count) if (reads[index * (read_count + 1) + k] == '1') {
            const om_stream *const stream = &t->reads[k];
            const ptrdiff_t back = t->stop > t->whole_steps ? stream->back : 0;
            part.moves_by_step |= stream->step != 0;
            part.moves_by_group |= (t->stop - t->start) * stream->step - back + stream->next != 0;
        }
        part.listed_steps = t->groups > 1 && !part.moves_by_group ? room : 0;
        parts->each[index] = part;
    }
}

OM_INLINE void om_parts_to_next_group(om_parts *parts, int count) {
    OM_EACH(index, count) parts->each[index].is_due |= parts->each[index].moves_by_group;
    parts->steps_in_group = 0;
}

/* Copies that the compiler cannot see into, or GCC would start on a part even if it is not due. */
OM_INLINE void om_hide_cursors(om_cursor *hidden, const om_cursor *cursors, int count) {
    ptrdiff_t zero = 0;
    __asm__ volatile("" : "+r"(zero));
    OM_EACH(k, count) hidden[k] = (om_cursor){cursors[k].at + zero, NULL, 0, cursors[k].way};
}

/* `owner_of` has a digit for each held value, which is the number of its part. */
OM_INLINE void om_copy_held(vec *to, const vec *from, int part, const char *owner_of, int count, int ways) {
    OM_EACH(k, count) if (owner_of[k] == '0' + part) OM_EACH(way, ways) to[way * count + k] = from[way * count + k];
}

OM_INLINE void om_no_parts(om_step *s, int part) {}

/* A `formula` is a pair of functions: one for the parts and then the phases, and one for the rest. */
#define OM_PARTS_OF(parts, rest) parts
#define OM_REST_OF(parts, rest) rest

#define OM_DUE_PARTS(formula, spacing) {                                                    \
    OM_EACH(part, PARTS) if (parts.each[part].is_due) {                                     \
        const int is_listed = parts.steps_in_group < parts.each[part].listed_steps;         \
        const ptrdiff_t entry = parts.steps_in_group * WAYS * HELD;                         \
        om_cursor hidden[READS + 1];                                                        \
        parts.each[part].is_due = parts.each[part].moves_by_step;                           \
        if (is_listed && group) {                                                           \
            om_copy_held(held, list + entry, part, owner_of, HELD, WAYS);                   \
            continue;                                                                       \
        }                                                                                   \
        om_hide_cursors(hidden, reads, READS);                                              \
        OM_EACH(way, WAYS) {                                                                \
            om_step s = {constants, hidden, NULL, way, (spacing) ? OM_SPACED : OM_ADJACENT, \
                         NULL, NULL, NULL, 0, held + way * HELD};                           \
            OM_PARTS_OF formula(&s, part);                                                  \
        }                                                                                   \
        if (is_listed) om_copy_held(list + entry, held, part, owner_of, HELD, WAYS);        \
    }                                                                                       \
    parts.steps_in_group++;                                                                 \
}

#endif
