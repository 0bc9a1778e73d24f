/* The sieve. Bit i of a run is set, or "struck", once its candidate i is known to have a small
 * prime factor. A prime q strikes every q-th bit, so all that it needs is its first strike.
 *
 * Large primes strike whole runs, in global memory, in an earlier launch than the tests. Small ones
 * strike each tile of TILE_WORDS words, in local memory, just before it is tested.
 *
 * A flipped bit of global memory must not strike a candidate. So there each has two bits, one in
 * either half of a word, which are set together, and it is struck only if both are. */

/* Left to itself, a compiler passes the structs below through memory, and PoCL 3.1 crashes. */
#define INLINE static inline __attribute__((always_inline))

#define TILE_BITS (32 * TILE_WORDS)

INLINE uint sum_of(uint4 v)
{
    return v.x + v.y + v.z + v.w;
}

/* a / q as a 32-bit fraction, rounded up. In: a < q. */
INLINE uint fraction(uint a, uint q)
{
    return (upsample(a, 0u) + q - 1) / q;
}

/* 1 / a mod 2^32, for odd a. Each Newton step doubles the 5 good bits of the guess. */
INLINE uint word_inverse(uint a)
{
    uint inverse = 3 * a ^ 2;
    for (int i = 0; i < 3; i++)
        inverse *= 2 - a * inverse;
    return inverse;
}

/* The first candidate of the run that q divides is number -first / stride mod q. The table holds
 * root = -2^96 / stride mod q, so that is first root / 2^96: three steps of Montgomery's reduction,
 * and no division. `at` stays below 2q, so with q < 2^31 no sum passes 2^33 q < 2^64. */
INLINE uint first_strike(struct tf_run run, uint q, uint root)
{
    uint at = 0, minus_inverse = -word_inverse(q);
#pragma unroll
    for (int i = 0; i < 3; i++) {
        ulong sum = (ulong)run.first[i] * root + at;
        at = (sum + (ulong)((uint)sum * minus_inverse) * q) >> 32;
    }
    return min(at, at - q);
}

INLINE void strike_run(global uint2 *struck, uint length, uint at, uint q)
{
#pragma unroll 1
    for (; at < length; at += q)
        atomic_or((global uint *)struck + at / 16, 0x10001u << at % 16);
}

/* One bit for each of the 32 candidates that two words of a run stand for. */
INLINE uint struck_twice(uint2 twins)
{
    return (twins.x & twins.x >> 16) | (twins.y & twins.y << 16);
}

/* The groups of a run share out the primes, and this one has number `part`. Large primes strike the
 * run. Small ones only note their phase: their first strike, as a fraction of the prime. */
INLINE void sieve_run(struct tf_constants constants, struct tf_run run, uint part,
                      global const uint4 *primes, global const uint4 *roots, global uint4 *phases,
                      global uint2 *struck, local struct tf_sieve_report *report)
{
    uint table_sum = 0, phase_sum = 0;
    const uint threads = constants.run_tiles * GROUP;
    for (uint j = part * GROUP + get_local_id(0); j < constants.primes / 4; j += threads) {
        const uint4 q = primes[j], root = roots[j];
        const uint4 at = (uint4)(first_strike(run, q.x, root.x), first_strike(run, q.y, root.y),
                                 first_strike(run, q.z, root.z), first_strike(run, q.w, root.w));
        table_sum += sum_of(q + root);
        if (j < constants.small_primes / 4) {
            const uint4 phase = (uint4)(fraction(at.x, q.x), fraction(at.y, q.y),
                                        fraction(at.z, q.z), fraction(at.w, q.w));
            phases[j] = phase;
            phase_sum += sum_of(phase);
        } else {
            strike_run(struck, run.length, at.x, q.x);
            strike_run(struck, run.length, at.y, q.y);
            strike_run(struck, run.length, at.z, q.z);
            strike_run(struck, run.length, at.w, q.w);
        }
    }
    atomic_add(&report->table_sum, table_sum);
    atomic_add(&report->phase_sum, phase_sum);
}

/* Moves a tile of `length` candidates into local memory, and leaves zeros for a later run. The rest
 * of its last word counts as struck. */
INLINE void take_tile(local uint *tile, global uint2 *struck, uint length)
{
#pragma unroll 8
    for (uint w = get_local_id(0); w < length / 32; w += GROUP)
        tile[w] = struck_twice(struck[w]);
#pragma unroll 1
    for (uint w = get_local_id(0); w < length / 32; w += GROUP)
        struck[w] = 0;
    if (get_local_id(0) == 0 && length % 32) {
        tile[length / 32] = struck_twice(struck[length / 32]) | ~0u << length % 32;
        struck[length / 32] = 0;
    }
}

/* The tables of the small primes. From one tile to the next, the first strike of q moves by
 * -TILE_BITS mod q. Its drift is that as a fraction of q, and fractions add mod 1 for free. */
typedef struct {
    global const uint4 *primes, *drifts, *phases;
} SmallPrimes;

typedef struct {
    uint4 q, at;
} FourPrimes;

/* Primes 4j to 4j + 3 with their first strikes in tile t, which are q (phase + t drift). The t + 1
 * roundings, all upward, stay below one position while (t + 1) q <= 2^32. */
INLINE FourPrimes read_small_primes(SmallPrimes tables, uint j, uint t, uint *table_sum)
{
    const uint4 q = tables.primes[j], drift = tables.drifts[j], phase = tables.phases[j];
    *table_sum += sum_of(q + drift + phase);
    return (FourPrimes){q, mul_hi(phase + t * drift, q)};
}

/* Lists each dense prime, in the low half of a word, with its first strike in the high half.
 * Fetched one by one from global memory, they would stall the sieve. */
INLINE void list_dense(struct tf_constants constants, local uint *dense, SmallPrimes tables, uint t,
                       uint *table_sum)
{
    for (uint j = get_local_id(0); j < constants.dense_primes / 4; j += GROUP) {
        const FourPrimes four = read_small_primes(tables, j, t, table_sum);
        vstore4(four.q | four.at << 16, j, dense);
    }
}

/* 32 strikes of q span q words exactly, so each of 32 threads keeps to one bit of the word. */
INLINE void strike_dense(struct tf_constants constants, local uint *tile, uint words,
                         local const uint *dense)
{
    const uint me = get_local_id(0);
    for (uint j = me / 32; j < constants.dense_primes; j += GROUP / 32) {
        const uint q = dense[j] & 0xffff, at = (dense[j] >> 16) + me % 32 * q;
        const uint bit = 1u << at % 32;
        uint w = at / 32;
#pragma unroll 1
        for (; w + 3 * q < words; w += 4 * q)
#pragma unroll
            for (int i = 0; i < 4; i++)
                atomic_or(tile + w + i * q, bit);
#pragma unroll 1
        for (; w < words; w += q)
            atomic_or(tile + w, bit);
    }
}

INLINE void strike_tile(local uint *tile, uint length, uint at, uint q)
{
#pragma unroll 1
    for (; at < length; at += q)
        atomic_or(tile + at / 32, 1u << at % 32);
}

/* The other small primes get a thread each. */
INLINE void strike_sparse(struct tf_constants constants, local uint *tile, uint length,
                          SmallPrimes tables, uint t, uint *table_sum)
{
    const uint end = constants.small_primes / 4;
    for (uint j = constants.dense_primes / 4 + get_local_id(0); j < end; j += GROUP) {
        const FourPrimes four = read_small_primes(tables, j, t, table_sum);
        strike_tile(tile, length, four.at.x, four.q.x);
        strike_tile(tile, length, four.at.y, four.q.y);
        strike_tile(tile, length, four.at.z, four.q.z);
        strike_tile(tile, length, four.at.w, four.q.w);
    }
}
