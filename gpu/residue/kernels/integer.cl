// Points as Gaussian integers mod M = 2^61 - 1, the field GF(M^2): an exact weighted transform.
//
// A part of a point is a signed 64-bit number. It is "tight" if it is within 2^60 + 2^34 of zero,
// and "loose" if it is a sum of up to six tight ones, which cannot overflow. So butterflies add
// and subtract with no reduction; integer_codelet.c keeps count. Numbers are unsigned here only so
// that they may wrap.
//
// Products are taken on signed limbs, x = low + 2^30 high, and each comes out 2^30 times too small.
// So all points and roots are held times 2^30, and then so are their products.

typedef ulong2 Z;
typedef ulong Part;
#define PART "l" // its kind of register in PTX

typedef struct {
    int low, high;
} Limbs;

// For c + d i, the limbs of c - d and of d.
// Those of c and of d are in [-2^29, 2^29) and [-2^30, 2^30).
typedef int4 Root;

#define settle_root(w) (w)

#define MODULUS 0x1fffffffffffffffUL
#define BITS(n) ((1u << (n)) - 1)

// Small steps, whose meanings are their portable forms below. In PTX they are spelt so as to get
// the fewest instructions, and to move some from the adder, which is the busier, to the multiplier.
#if PTX

// Spelt in halves, as the assembler splits a mad.wide into a multiply and two additions.
INLINE ulong mad_wide(int a, int b, ulong c)
{
    __asm__("{.reg .b32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.s32 low, %1, %2, low;"
            "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high};}"
            : "+l"(c)
            : "r"(a), "r"(b));
    return c;
}

INLINE ulong add_shifted(ulong a, uint b, const uint n)
{
    __asm__("{.reg .b64 b; cvt.u64.u32 b, %1; shl.b64 b, b, %2; add.u64 %0, %0, b;}"
            : "+l"(a)
            : "r"(b), "r"(n));
    return a;
}

// It multiplies by a 1 that the assembler cannot see.
INLINE ulong add_halves(ulong x, uint high, uint low)
{
    __asm__("{.reg .b32 low, high; mov.b64 {low, high}, %0; add.cc.u32 low, low, %2;"
            "madc.lo.u32 high, high, %3, %1; mov.b64 %0, {low, high};}"
            : "+l"(x)
            : "r"(high), "r"(low), "r"((uint)get_num_groups(1)));
    return x;
}

INLINE int mad_narrow(int a, int b, int c)
{
    __asm__("mad.lo.s32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

INLINE ulong shift_left(ulong x, uint n)
{
    __asm__("shl.b64 %0, %0, %1;" : "+l"(x) : "r"(n));
    return x;
}

INLINE long shift_right(long x, uint n)
{
    __asm__("shr.s64 %0, %0, %1;" : "+l"(x) : "r"(n));
    return x;
}

INLINE int extend_sign(int x, uint bits)
{
    __asm__("szext.clamp.s32 %0, %0, %1;" : "+r"(x) : "r"(bits));
    return x;
}

// A negation that the assembler sees would make it split the multiply that follows.
INLINE int minus(int x)
{
    return mad_narrow(x, -(int)get_num_groups(1), 0);
}

INLINE ulong negate_if(bool wanted, ulong x)
{
    __asm__("{.reg .pred p; .reg .b32 low, high; setp.ne.u32 p, %1, 0; mov.b64 {low, high}, %0;"
            "@p sub.cc.u32 low, 0, low; @p subc.u32 high, 0, high; mov.b64 %0, {low, high};}"
            : "+l"(x)
            : "r"((uint)wanted));
    return x;
}

INLINE ulong join(uint high, uint low)
{
    ulong x;
    __asm__("mov.b64 %0, {%1, %2};" : "=l"(x) : "r"(low), "r"(high));
    return x;
}

INLINE int high_half(ulong x)
{
    int high;
    __asm__("{.reg .b32 low; mov.b64 {low, %0}, %1;}" : "=r"(high) : "l"(x));
    return high;
}

#else

#define mad_wide(a, b, c) ((ulong)((long)(a) * (b)) + (c))
#define add_shifted(a, b, n) ((a) + ((ulong)(uint)(b) << (n)))
#define add_halves(x, high, low) ((x) + join(high, low))
#define mad_narrow(a, b, c) ((int)((uint)(a) * (b) + (c)))
#define shift_left(x, n) ((ulong)(x) << (n))
#define shift_right(x, n) ((long)(x) >> (n))
#define extend_sign(x, bits) ((int)((uint)(x) << (32 - (bits))) >> (32 - (bits)))
#define minus(x) (-(x))
#define negate_if(wanted, x) ((wanted) ? -(x) : (x))
#define join(high, low) upsample((uint)(high), (uint)(low))
#define high_half(x) ((int)((x) >> 32))

#endif

// A point that is stored in 32-bit parts needs no moves between registers first.
INLINE Z storable(Z a)
{
    return as_ulong2((uint4)((uint)a.x, high_half(a.x), (uint)a.y, high_half(a.y)));
}

// x mod 2^61, from -2^60 up.
INLINE ulong centred(ulong x)
{
    return join(extend_sign(high_half(x), 29), (uint)x);
}

// Adding this to a loose number makes it positive, and 2^60 too large mod M.
#define LIFT (3 * MODULUS + (1UL << 60))

// Takes that off again, and as 2^61 = 1, leaves a number within 2^60 + 7 of zero.
INLINE ulong fold_lifted(ulong x)
{
    const uint high = high_half(x);
    return add_halves(join(high & BITS(29), (uint)x), -(1 << 28), high >> 29);
}

INLINE ulong fold(ulong x)
{
    return fold_lifted(x + LIFT);
}

INLINE Z tighten(Z a)
{
    return (Z)(fold(a.x), fold(a.y));
}

INLINE Z add(Z a, Z b)
{
    return a + b;
}

INLINE Z sub(Z a, Z b)
{
    return a - b;
}

INLINE Z negate(Z a)
{
    return -a;
}

INLINE Z conjugate(Z a)
{
    return (Z)(a.x, -a.y);
}

INLINE Z conjugate_if(bool wanted, Z a)
{
    return (Z)(a.x, negate_if(wanted, a.y));
}

// i a.
INLINE Z times_i(Z a)
{
    return (Z)(-a.y, a.x);
}

// x / 2^n for n <= 60: a rotation. The low n bits give from 0 to 2^61, and the rest x >> n.
INLINE ulong halve(ulong x, uint n)
{
    return (shift_left(x, 61 - n) & MODULUS) + shift_right(x, n);
}

// a (1 + i) / 2^31, the eighth root of unity. It is the size of two tight points.
INLINE Z times_eighth_root(Z a)
{
    const ulong x = add_shifted((long)a.x >> 31, a.x & BITS(31), 30);
    const ulong y = add_shifted((long)a.y >> 31, a.y & BITS(31), 30);
    return (Z)(x - y, x + y - MODULUS);
}

// Of any number: -4 <= low < 2^30 + 4 and 0 <= high < 2^31.
INLINE Limbs split(ulong x)
{
    const uint high = x >> 30;
    return (Limbs){mad_narrow(high, -(1 << 30), x) + (high_half(x) >> 29), high & BITS(31)};
}

// Of a tight number: |low| <= 2^29 and |high| <= 2^30 + 17.
INLINE Limbs balance(ulong x)
{
    const int low = extend_sign((int)x, 30);
    return (Limbs){low, (uint)(x >> 30) + ((uint)low >> 31)};
}

// Twice a sum of products, as low + 2^31 high. It may wrap on the way, if it ends in range.
typedef struct {
    ulong low, high;
} Sum;

// A sum that starts at -c, for tight c, and is lifted so that both its parts stay positive.
INLINE Sum start_at_minus(ulong c)
{
    return (Sum){4 * MODULUS, LIFT - c};
}

// A sum takes two products. Of a split number and a root's limbs, each is under 2^61.6 in `low` and
// 2^61.1 in `high`; of two balanced numbers, half that, which leaves room for a start.
INLINE Sum accumulate(Sum sum, Limbs x, Limbs y)
{
    return (Sum){mad_wide(x.high, y.high, mad_wide(x.low, 2 * y.low, sum.low)),
                 mad_wide(x.high, y.low, mad_wide(x.low, y.high, sum.high))};
}

// The sum times 2^30, tight. That is high + 2^30 low, in which 2^62 = 2.
INLINE ulong reduce(Sum sum)
{
    return add_shifted(fold_lifted(add_shifted(sum.high, sum.low, 30)), high_half(sum.low), 1);
}

INLINE Limbs difference(Limbs a, Limbs b)
{
    return (Limbs){a.low - b.low, a.high - b.high};
}

// (a + b i)(c + d i) in three products: d (a - b) + a (c - d), and d (a - b) + b (c + d).
// By the conjugate, it is d (b - a) + a (c + d), and d (b - a) + b (c - d).
INLINE Z three_products(Limbs a, Limbs b, Root w, const bool conjugated)
{
    const Limbs gap = {w.x, w.y}, d = {w.z, w.w}, sum = {w.x + 2 * w.z, w.y + 2 * w.w};
    const Sum both =
        accumulate(start_at_minus(0), conjugated ? difference(b, a) : difference(a, b), d);
    return (Z)(reduce(accumulate(both, a, conjugated ? sum : gap)),
               reduce(accumulate(both, b, conjugated ? gap : sum)));
}

// These two take a loose point, and give a tight one.
INLINE Z mul(Z z, Root w)
{
    return three_products(split(z.x), split(z.y), w, false);
}

INLINE Z mul_conjugate(Z z, Root w)
{
    return three_products(split(z.x), split(z.y), w, true);
}

// By a real number, given as a root's limbs are.
INLINE Z scale(Z z, int low, int high)
{
    const Limbs c = {low, high};
    return (Z)(reduce(accumulate(start_at_minus(0), split(z.x), c)),
               reduce(accumulate(start_at_minus(0), split(z.y), c)));
}

// Of a number within 2.9 2^60 of zero. It is folded to exactly 61 bits, as the sums of a root's
// limbs have no room to spare.
INLINE Limbs root_limbs(ulong x)
{
    x += (1UL << 60) + (1 << 29);
    x = (x & MODULUS) + (high_half(x) >> 29);
    return (Limbs){((uint)x & BITS(30)) - (1 << 29), (uint)(x >> 30) - (1 << 30)};
}

INLINE Root to_root(Z z)
{
    const Limbs d = root_limbs(z.y), gap = difference(root_limbs(z.x), d);
    return (Root)(gap.low, gap.high, d.low, d.high);
}

INLINE Root compose(Root v, Root w)
{
    const Limbs a = {v.x + v.z, v.y + v.w}, b = {v.z, v.w};
    return to_root(three_products(a, b, w, false));
}

// w / 4, which is what quarter_of_one_plus() takes.
INLINE Z rotatable(Root w)
{
    const Z z =
        (Z)(mad_wide(w.y + w.w, 1 << 30, (long)(w.x + w.z)), mad_wide(w.w, 1 << 30, (long)w.z));
    return tighten((Z)(halve(z.x, 2), halve(z.y, 2)));
}

// It takes the sum of two tight points, as a rotation may leave.
INLINE Root quarter_of_one_plus(Z w)
{
    return to_root((Z)(w.x + (1 << 28), w.y));
}

// a b - c, of tight points.
INLINE Z mul_sub(Z a, Z b, Z c)
{
    const Limbs ax = balance(a.x), ay = balance(a.y), bx = balance(b.x), by = balance(b.y);
    return (Z)(reduce(accumulate(accumulate(start_at_minus(c.x), bx, ax), by,
                                 (Limbs){minus(ay.low), minus(ay.high)})),
               reduce(accumulate(accumulate(start_at_minus(c.y), bx, ay), by, ax)));
}

// a^2 - c, of tight points.
INLINE Z square_sub(Z a, Z c)
{
    const Limbs x = balance(a.x), y = balance(a.y);
    const int twice_x = 2 * x.low, twice_y = 2 * y.low;
    Sum re = start_at_minus(c.x), im = start_at_minus(c.y);
    re.low = mad_wide(x.high, x.high, mad_wide(twice_x, x.low, re.low));
    re.low = mad_wide(minus(y.high), y.high, mad_wide(minus(twice_y), y.low, re.low));
    re.high = mad_wide(minus(twice_y), y.high, mad_wide(twice_x, x.high, re.high));
    im.low = mad_wide(x.high, y.high, mad_wide(twice_x, twice_y, im.low));
    im.low = mad_wide(x.high, y.high, im.low);
    im.high = mad_wide(twice_y, x.high, mad_wide(twice_x, y.high, im.high));
    return (Z)(reduce(re), reduce(im));
}

INLINE Z product(Z a, Z b)
{
    return mul_sub(a, b, (Z)0);
}

INLINE Z square(Z a)
{
    return square_sub(a, (Z)0);
}

// A product is held times 2^30, as its factors are, so it needs no rescaling.
INLINE Z rescale(Z product)
{
    return product;
}
