/* The sieve. Bit i of a run is set once its candidate i is known to have a small prime factor.
 *
 * Large primes strike whole runs, in global memory, a launch ahead of the tests. Small ones
 * strike each tile of TILE_WORDS words, in local memory, just before it is tested. */

/* Left to itself, a compiler passes the structs below through memory, and PoCL 3.1 crashes. */
#define INLINE static inline __attribute__((always_inline))

#define TILE_BITS (32 * TILE_WORDS)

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

/* 1 / a mod the prime q, by Euclid's algorithm. In: 0 < a < q < 2^31. */
INLINE uint modular_inverse(uint a, uint q)
{
    int2 older = (int2)(q, 0), newer = (int2)(a, 1); /* x = y a mod q */
    while (newer.x > 1) {
        int2 rest = older - older.x / newer.x * newer;
        older = newer;
        newer = rest;
    }
    return newer.y < 0 ? newer.y + q : newer.y;
}

/* For each prime q: root = -2^96 / stride mod q, and the drift of its strikes from tile to tile. */
kernel void prepare_primes(struct tf_shape shape, global const uint *primes, global uint *roots,
                           global uint *drifts)
{
    uint j = get_global_id(0);
    if (j >= shape.primes)
        return;
    uint q = primes[j], root = q - modular_inverse(shape.stride % q, q);
    for (int i = 0; i < 3; i++)
        root = upsample(root, 0u) % q;
    roots[j] = root;
    if (j < shape.local_primes)
        drifts[j] = fraction(q - TILE_BITS % q, q);
}

/* The first candidate of the run that q divides: first root / 2^96 mod q, by Montgomery's
 * reduction. `at` stays below 2q, so with q < 2^31 no sum passes 2^33 q < 2^64. */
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

/* One group's part in readying a run: large primes strike it, and small ones note their phase,
 * which is their first strike as a fraction of the prime. */
INLINE void sieve_run(struct tf_shape shape, struct tf_run run, uint part,
                      global const uint *primes, global const uint *roots, global uint *phases,
                      global uint *struck)
{
    for (uint j = part * GROUP + get_local_id(0); j < shape.primes; j += shape.run_tiles * GROUP) {
        uint q = primes[j], at = first_strike(run, q, roots[j]);
        if (j < shape.local_primes)
            phases[j] = fraction(at, q);
        else
            for (; at < run.length; at += q)
                atomic_or(struck + at / 32, 1u << at % 32);
    }
}

/* Moves a tile of `length` bits into local memory, and leaves zeros for a later run. */
INLINE void take_tile(local uint *tile, global uint *struck, uint length)
{
#pragma unroll 8
    for (uint w = get_local_id(0); w < length / 32; w += GROUP)
        tile[w] = struck[w];
#pragma unroll 1
    for (uint w = get_local_id(0); w < length / 32; w += GROUP)
        struck[w] = 0;
    if (get_local_id(0) == 0 && length % 32) {
        tile[length / 32] = struck[length / 32] | ~0u << length % 32;
        struck[length / 32] = 0;
    }
}

INLINE void strike(local uint *tile, uint length, uint at, uint q)
{
#pragma unroll 1
    for (; at < length; at += q)
        atomic_or(tile + at / 32, 1u << at % 32);
}

/* The first strike of q in tile t of a run is q (phase + t drift), as fractions add mod 1 for
 * free. Their t + 1 roundings, all upward, stay below one position while (t + 1) q <= 2^32. */
#define TILE_STRIKE(q, phase, drift, t) mul_hi((phase) + (t) * (drift), q)

/* Lists each dense prime with its first strike. Fetched one by one, they would stall the sieve. */
INLINE void list_dense(struct tf_shape shape, local ushort2 *dense, uint t,
                       global const uint *primes, global const uint *drifts,
                       global const uint *phases)
{
    for (uint j = get_local_id(0); j < shape.dense_primes; j += GROUP)
        dense[j] = (ushort2)(primes[j], TILE_STRIKE(primes[j], phases[j], drifts[j], t));
}

/* 32 strikes of q span q words exactly, so each of 32 work items keeps to one bit of the word. */
INLINE void strike_dense(struct tf_shape shape, local uint *tile, uint words,
                         local const ushort2 *dense)
{
    const uint me = get_local_id(0);
    for (uint j = me / 32; j < shape.dense_primes; j += GROUP / 32) {
        uint q = dense[j].x, at = dense[j].y + me % 32 * q;
        uint w = at / 32, bit = 1u << at % 32;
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

INLINE void strike_sparse(struct tf_shape shape, local uint *tile, uint length, uint t,
                          global const uint4 *primes, global const uint4 *drifts,
                          global const uint4 *phases)
{
    for (uint j = shape.dense_primes / 4 + get_local_id(0); j < shape.local_primes / 4;
         j += GROUP) {
        uint4 q = primes[j], at = TILE_STRIKE(q, phases[j], drifts[j], t);
        strike(tile, length, at.x, q.x);
        strike(tile, length, at.y, q.y);
        strike(tile, length, at.z, q.z);
        strike(tile, length, at.w, q.w);
    }
}
