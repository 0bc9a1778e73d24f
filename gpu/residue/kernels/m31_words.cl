// Between words and their parts mod m = 2^31 - 1. As mod M, a weight is a rotation.

// The gain is halved, as m31_laps() wants twice the word.
INLINE void m31_combine(Base *base, Weight row, Weight place, uint wraps, uint left)
{
    base->m31_weight = add_shifts(row.m31_weight, place.m31_weight, 31 - wraps, 31) * CORE + left;
    base->m31_gain = add_shifts(row.m31_gain, place.m31_gain, 30 - wraps, 31) * CORE + left;
}

INLINE uint m31_shift_at(uint base, const Weight *steps, int j)
{
    return add_step(base, steps[j].m31_weight, steps, j, 31);
}

INLINE uint m31_weigh(long word, Base base, const Weight *steps, int j)
{
    return m31_shift(m31_of_long(word), m31_shift_at(base.m31_weight, steps, j));
}

// The word is remainder + laps M. As M = -1 / 2 mod m, laps = 2 (remainder - word) mod m.
// Returns that, tight, from a loose part.
INLINE uint m31_laps(uint part, ulong remainder, Base base, const Weight *steps, int j)
{
    const uint twice_word = m31_halve(m31_of_int(part), m31_shift_at(base.m31_gain, steps, j));
    return m31_of_int(m31_of_long(2 * remainder) - twice_word);
}
