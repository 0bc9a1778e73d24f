// Between words and minor halves mod m = 2^31 - 1. As mod M, a weight is a rotation.

// The gain is halved, as count_laps() wants twice the word.
INLINE void combine_minor(Base *base, Weight row, Weight place, uint wraps, uint left)
{
    base->minor_weight =
        add_shifts(row.minor_weight, place.minor_weight, 31 - wraps, 31) * CORE + left;
    base->minor_gain = add_shifts(row.minor_gain, place.minor_gain, 30 - wraps, 31) * CORE + left;
}

INLINE uint minor_shift_at(uint base, STEP_WEIGHTS steps, int j)
{
    return add_step(base, steps[j].minor_weight, steps, j, 31);
}

INLINE uint weigh_minor(long word, Base base, STEP_WEIGHTS steps, int j)
{
    return m31_shift(m31_of_long(word), minor_shift_at(base.minor_weight, steps, j));
}

// The word is remainder + laps M. As M = -1 / 2 mod m, laps = 2 (remainder - word) mod m.
INLINE int count_laps(uint part, ulong remainder, Base base, STEP_WEIGHTS steps, int j,
                      Margin *margin)
{
    const uint twice_word = m31_halve(part, minor_shift_at(base.minor_gain, steps, j));
    const uint count = m31_of_int(m31_of_long(2 * remainder) - twice_word);
    const int laps = extend_sign((int)count, 31) + (int)(count >> 30);
    margin->largest = max(margin->largest, abs(laps));
    return laps;
}

// The word itself, as a fraction of M m.
#define margin_fraction(largest) ((largest)*0x1p-31f)
