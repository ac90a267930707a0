/* The functions that branch, on a vector for each way at once. Only opmill_stage.h includes this.
 *
 * om_<name>_batch takes `count` vectors of each argument in turn, and replaces the first by the
 * results. If all lanes are ordinary, one stretch of code interleaves the vectors' long chains of
 * steps. Otherwise they go one by one, through om_<name>. The bits are the same.
 */
#ifndef OPMILL_BATCHES_H
#define OPMILL_BATCHES_H

#if OM_MOST_WAYS == 1

#define OM_LONE_BATCH(name, ...) \
    OM_INLINE void om_##name##_batch(vec *x, int count) { x[0] = om_##name(__VA_ARGS__); }

OM_LONE_BATCH(lgamma, x[0])
OM_LONE_BATCH(digamma, x[0])
OM_LONE_BATCH(trigamma, x[0])
OM_LONE_BATCH(power, x[0], x[1])
OM_LONE_BATCH(power_by_steady, x[0], x[1])
OM_LONE_BATCH(power_below, x[0], x[1], x[2])

#else

/* These take expressions in `way`. The results are stored after all the loads. */
#define OM_IN_ANY_WAY(condition) ({ mask found = {0}; OM_EACH(way, count) found |= (condition); om_any(found); })
#define OM_REPLACE_EACH(result) ({               \
    vec results[OM_MOST_WAYS];                   \
    OM_EACH(way, count) results[way] = (result); \
    OM_EACH(way, count) x[way] = results[way]; })
#define OM_ONE_BY_ONE(result) ({ _Pragma("GCC unroll 1") for (int way = 0; way < count; way++) x[way] = (result); })

/* Defines a function that runs this code out of line, compiled once for each count. It works on a
 * copy, or all that a step carries would have to live in memory. */
#define OM_OUTLINE_BATCH(name, arity, ...)                        \
    OM_INLINE void name##_in_line(vec *x, int count) { __VA_ARGS__; } \
    OM_OUTLINE void name##_of_2(vec *x) { name##_in_line(x, 2); } \
    OM_OUTLINE void name##_of_4(vec *x) { name##_in_line(x, 4); } \
    OM_INLINE void name(vec *x, int count) {                      \
        vec copy[arity * OM_MOST_WAYS];                           \
        OM_EACH(k, arity * count) copy[k] = x[k];                 \
        if (count == 2) name##_of_2(copy);                        \
        else name##_of_4(copy);                                   \
        OM_EACH(way, count) x[way] = copy[way];                   \
    }

#define OM_GAMMA_BATCH(name)                                                               \
    OM_OUTLINE_BATCH(om_##name##_batch, 1,                                                 \
        if (OM_IN_ANY_WAY(om_less(x[way], om_splat(0)))) OM_ONE_BY_ONE(om_##name(x[way])); \
        else OM_REPLACE_EACH(om_##name##_unless_negative(x[way])))

OM_GAMMA_BATCH(lgamma)
OM_GAMMA_BATCH(digamma)
OM_GAMMA_BATCH(trigamma)

/* Each om_takes_<way> says whether that way of working out the powers has served. */
OM_INLINE int om_takes_halves(vec *x, int count, int halves, int inverts) {
    if (OM_IN_ANY_WAY(om_needs_scaling(x[way], halves, inverts))) return 0;
    OM_REPLACE_EACH(om_unscaled_power(x[way], halves, inverts));
    return 1;
}

/* For a short y that all lanes share, other than 2 and 1. */
OM_INLINE int om_takes_short_power(vec *x, int count, vec y) {
    const int halves = 2 * y[0];
    if (halves == 1) OM_REPLACE_EACH(om_root(x[way]));
    else if (halves == 0) OM_REPLACE_EACH(om_splat(1));
    else if (halves == -2) OM_REPLACE_EACH(om_reciprocal_where(om_less(y, om_splat(0)), x[way]));
    else return OM_BY_HALVES(halves, om_takes_halves, x, count);
    return 1;
}

OM_INLINE int om_takes_ordinary_power(vec *x, int count, const vec *y, int spacing) {
    if (OM_IN_ANY_WAY(om_is_special_power(x[way], y[way * spacing]))) return 0;
    OM_REPLACE_EACH(om_ordinary_power(x[way], y[way * spacing]));
    return 1;
}

OM_OUTLINE_BATCH(om_general_powers, 2,
    const vec *const y = x + count;
    const int has_served = !OM_IN_ANY_WAY(om_is_short(y[way], OM_LARGEST_MIXED))
        ? om_takes_ordinary_power(x, count, y, 1)
        : !OM_IN_ANY_WAY(om_not_equal(y[way], om_splat(y[0][0]))) && om_takes_short_power(x, count, y[0]);
    if (!has_served) OM_ONE_BY_ONE(om_general_power(x[way], y[way])))

OM_INLINE void om_power_batch(vec *x, int count) {
    const vec *const y = x + count;
    if (OM_IN_ANY_WAY(~om_is_small(y[way]))) om_general_powers(x, count);
    else OM_REPLACE_EACH(om_small_power(x[way], y[way]));
}

OM_OUTLINE_BATCH(om_shared_powers, 2,
    const vec y = x[count];
    const int has_served = om_any(om_is_short(y, OM_LARGEST_SHARED)) ? om_takes_short_power(x, count, y)
                                                                     : om_takes_ordinary_power(x, count, &y, 0);
    if (!has_served) OM_ONE_BY_ONE(om_power_by_steady(x[way], y)))

OM_OUTLINE_BATCH(om_powers_below, 3, OM_ONE_BY_ONE(om_power_below(x[way], x[count], x[2 * count + way])))

/* For an exponent of 2, 1 or 0, as in om_steady_power. */
OM_INLINE int om_takes_shortcut(vec *x, int count) {
    const vec y = x[count];
    const mask squares = om_equal(y, om_splat(2));
    if (om_any(squares)) OM_REPLACE_EACH(x[way] * om_keep(squares, x[way]));
    else if (om_any(om_equal(y, om_splat(0)))) OM_REPLACE_EACH(om_splat(1));
    else return om_any(om_equal(y, om_splat(1)));
    return 1;
}

OM_INLINE void om_power_by_steady_batch(vec *x, int count) {
    if (__builtin_expect(!om_takes_shortcut(x, count), 0)) om_shared_powers(x, count);
}

OM_INLINE void om_power_below_batch(vec *x, int count) {
    const vec y = x[count], *const above = x + 2 * count;
    if (__builtin_expect(om_takes_shortcut(x, count), 1)) return;
    const int is_unusual = OM_IN_ANY_WAY(om_equal(y, om_splat(-1)) | ~om_quotient_serves(y, above[way]));
    if (__builtin_expect(is_unusual, 0)) om_powers_below(x, count);
    else OM_REPLACE_EACH(above[way] / x[way]);
}

#endif

#endif
