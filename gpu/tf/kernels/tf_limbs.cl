/* What the integer testers share. A number has LIMBS limbs, in base B = 2^30. All but the top one
 * lie in [0, B), and that carries the sign.
 *
 * Limbs of 30 bits let a whole column of products add up in 64 bits, with no carry flags. */

#define LIMB_MASK ((1 << TF_LIMB_BITS) - 1)

typedef struct {
    int limb[LIMBS];
} Residue;

/* The candidates first + i stride. */
typedef struct {
    uint first[4], stride[4];
} Origin;

/* sum + a b. */
INLINE long add_product(long sum, int a, int b)
{
#ifdef PTX /* only this spelling stays one instruction: mad.wide is split into three */
    __asm__("{ .reg .s32 low, high;\n"
            "  mov.b64 {low, high}, %0;\n"
            "  mad.lo.cc.s32 low, %1, %2, low;\n"
            "  madc.hi.s32 high, %1, %2, high;\n"
            "  mov.b64 %0, {low, high}; }"
            : "+l"(sum)
            : "r"(a), "r"(b));
    return sum;
#else
    return sum + (long)a * b;
#endif
}

INLINE Origin origin_of(struct tf_constants constants, struct tf_run run)
{
    ulong low = upsample(run.first[1], run.first[0]), high = upsample(run.first[2], run.first[1]);
    return (Origin){
        {low & LIMB_MASK, low >> 30 & LIMB_MASK, high >> 28 & LIMB_MASK, high >> 58},
        {constants.stride & LIMB_MASK, constants.stride >> 30, 0, 0},
    };
}

INLINE void set_to_candidate(int limb[LIMBS], Origin origin, uint i)
{
    ulong sum = 0;
#pragma unroll
    for (int k = 0; k < LIMBS; k++) {
        sum += origin.first[k] + (ulong)i * origin.stride[k];
        limb[k] = sum & LIMB_MASK;
        sum >>= TF_LIMB_BITS;
    }
}

/* Whether x = 1 + j f, for j from -1 to 1. */
INLINE bool is_one_plus(Residue x, int j, const int f[LIMBS])
{
    int carry = 1, difference = 0;
#pragma unroll
    for (int k = 0; k < LIMBS - 1; k++) {
        carry += j * f[k];
        difference |= x.limb[k] ^ (carry & LIMB_MASK);
        carry >>= TF_LIMB_BITS;
    }
    return difference == 0 && x.limb[LIMBS - 1] == carry + j * f[LIMBS - 1];
}

INLINE long2 exported(Residue x)
{
    long2 halves = (long2)(x.limb[0] | (long)x.limb[1] << TF_LIMB_BITS, x.limb[2]);
#if LIMBS == 4
    halves.y |= (long)x.limb[3] << TF_LIMB_BITS;
#endif
    return halves;
}
