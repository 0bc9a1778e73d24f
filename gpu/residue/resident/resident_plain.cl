// The operations of batch.h, one to a launch.

// a + b, a - b, or just a if the sign is 0.
#define SUM_PARAMETERS(a, b, sign)                                                                 \
    global const Z *a, Members of_##a, global const Z *b, Members of_##b, int sign

INLINE size_t own_cell(Members batch, uint member, uint place)
{
    return (size_t)member_index(batch, member) * CELLS + place;
}

INLINE void load_sum(Spectrum x, SUM_PARAMETERS(a, b, sign), uint member, uint place)
{
    EACH (j, 0, CORE)
        x[j] = load_pair(a + own_cell(of_a, member, place), j);
    if (sign)
        EACH (j, 0, CORE) {
            const Pair y = load_pair(b + own_cell(of_b, member, place), j);
            x[j] = sign > 0 ? add_pairs(x[j], y) : subtract_pairs(x[j], y);
        }
}

INLINE void store_spectrum(global Z *place, const Spectrum x)
{
    EACH (j, 0, CORE)
        store_pair(place, j, x[j]);
}

// x = a + b, with no carries. It takes a thread for each place of each member.
kernel void combine(uint members, global Z *x, Members of_x, SUM_PARAMETERS(a, b, sign))
{
    const uint member = get_global_id(0) / PLACES, place = get_global_id(0) % PLACES;
    if (member >= members)
        return;
    Spectrum sum;
    load_sum(sum, a, of_a, b, of_b, sign, member, place);
    store_spectrum(x + own_cell(of_x, member, place), sum);
}

// x = (a + b)(c + d), renewed. If c is null, it is just a + b. If a is, the members' words are read
// from `words`, and if x is, they are written there.
kernel GROUP_SIZE void operate(uint members, global Z *x, Members of_x, SUM_PARAMETERS(a, b, sign),
                               SUM_PARAMETERS(c, d, second_sign), global int2 *words, Epilogue then,
                               global const Tables *tables, uint short_bits, global Status *status)
{
    DECLARE_TILE(tile);
    const Workspace space = {tile, tables, core_slots(), short_bits};
    const uint member = own_member();
    const bool is_member = member < members, holds = is_member && has_place();

    Spectrum value = {0};
    if (holds && a)
        load_sum(value, a, of_a, b, of_b, sign, member, own_place());
    if (holds && c) {
        Spectrum factor;
        Z w[CORE];
        load_sum(factor, c, of_c, d, of_d, second_sign, member, own_place());
        read_frequencies(w, tables);
        EACH (j, 0, CORE)
            value[j] = multiply_pairs(value[j], factor[j], w[j]);
    }

    Extras extras = {then, 0, 0};
    if (is_member && !a)
        extras.addend = words + (size_t)member * FIRST * SPAN;
    if (is_member && !x)
        extras.copy = words + (size_t)member * FIRST * SPAN;
    const float strain = renew(value, &space, true, extras);
    if (holds && x)
        store_spectrum(x + own_cell(of_x, member, own_place()), value);
    report_strain(status, strain, &space);
}
