// Between words and minor halves in FP32. The weight for phase f is 2^f, which halves at each wrap,
// and `minor_gain` holds the inverse of the gain.

INLINE void combine_minor(Base *base, Weight row, Weight place, uint wraps, uint left)
{
    base->minor_weight = row.minor_weight * place.minor_weight * (wraps ? 0.5f : 1);
    base->minor_gain = row.minor_gain * place.minor_gain * (wraps ? 2.0f : 1);
}

// x times step j's weight, or its inverse.
INLINE float minor_step(float x, Base base, STEP_WEIGHTS steps, int j, const bool inverse)
{
    if (j == 0)
        return x;
    x *= inverse ? steps[j].minor_gain : steps[j].minor_weight;
    if (base.offset % CORE < step_phase(steps, j))
        x *= inverse ? 2.0f : 0.5f;
    return x;
}

INLINE float weigh_minor(long word, Base base, STEP_WEIGHTS steps, int j)
{
    return minor_step((float)word * base.minor_weight, base, steps, j, false);
}

// The part gives the word over 2^32, with some error. What lies between that and the remainder is a
// multiple of M, to within that error. Adding 1.5 2^52 to a float rounds it to a multiple of
// 2^29 = 2^61 / 2^32, if it is below 2^51.
INLINE int count_laps(float part, ulong remainder, Base base, STEP_WEIGHTS steps, int j,
                      Margin *margin)
{
    const float rounder = 0x1.8p52f;
    const float multiple =
        fma(minor_step(part, base, steps, j, true), base.minor_gain, -(float)high_half(remainder));
    const float raised = multiple + rounder;
    margin->largest = max(margin->largest, as_uint(fabs(multiple - (raised - rounder))));
    margin->out_of_range |= (as_uint(raised) ^ as_uint(rounder)) >> 23;
    return as_int(raised) - as_int(rounder);
}

// The round-off, as a fraction of M.
#define margin_fraction(largest) (as_float(largest) * 0x1p-29f)
