// Between words and their parts in FP32. The weight for phase f is 2^f, which halves at each wrap,
// and `fp32_gain` holds the inverse of the gain.
//
// The exact fields give a word mod M, or mod M m. A part tells how many times that modulus to add.
// It is compared with the top 32 bits of what they gave, in which the modulus is 2^MODULUS_BITS.

#define MODULUS_BITS (WITH_M31 ? 31 : 29)
#define TO_TOP_BITS (WITH_M31 ? 0x1p-61f : 0x1p-32f)

INLINE void fp32_combine(Base *base, Weight row, Weight place, uint wraps)
{
    base->fp32_weight = row.fp32_weight * place.fp32_weight * (wraps ? 0.5f : 1);
    base->fp32_gain = row.fp32_gain * place.fp32_gain * (wraps ? 2 * TO_TOP_BITS : TO_TOP_BITS);
}

// x times step j's weight, or its inverse.
INLINE float fp32_step(float x, Base base, const Weight *steps, int j, const bool inverse)
{
    if (j == 0)
        return x;
    x *= inverse ? steps[j].fp32_gain : steps[j].fp32_weight;
    if (base.offset % CORE < step_phase(steps, j))
        x *= inverse ? 2.0f : 0.5f;
    return x;
}

INLINE float fp32_weigh(long word, Base base, const Weight *steps, int j)
{
    return fp32_step((float)word * base.fp32_weight, base, steps, j, false);
}

// What lies between the part and the top bits is a multiple of the modulus, to within round-off.
// Adding 1.5 2^23 moduli to a float rounds it to a multiple of one, if it is below 2^22 of them.
INLINE int fp32_moduli(float part, int top_bits, Base base, const Weight *steps, int j,
                       Margin *margin)
{
    const float rounder = 0x1.8p23f * POWER_OF_TWO(MODULUS_BITS);
    const float multiple =
        fma(fp32_step(part, base, steps, j, true), base.fp32_gain, -(float)top_bits);
    const float raised = multiple + rounder;
    margin->largest = max(margin->largest, as_uint(fabs(multiple - (raised - rounder))));
    margin->out_of_range |= (as_uint(raised) ^ as_uint(rounder)) >> 23;
    return as_int(raised) - as_int(rounder);
}
