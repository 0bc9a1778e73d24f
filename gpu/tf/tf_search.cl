/* The search kernel. Each group does its part in sieving a later batch, and then sieves and tests
 * one tile of this batch. The groups of a compute unit drift apart, so that the memory traffic of
 * some hides behind the arithmetic of the others.
 *
 * A tester's source comes before this one, and defines:
 *
 *   Origin  origin_of(shape, run)           what the candidates of a run share
 *   Modulus candidate(origin, i)
 *   Residue first_power(f, start)           the foot of the ladder
 *   Residue square(x, f, doubled, last)     one step of it
 *   bool    may_be_one(x, f)                after the last step; quick, and rarely true
 *   bool    is_one(x, f)
 *   long2   exported(x)                     as tf_sample holds it */

#define CHUNK_WORDS (TILE_WORDS / GROUP)

#ifdef PTX
#define KEEP_APART(label) __asm__ volatile("// " #label) /* or the cases merge, with selects */
#else
#define KEEP_APART(label)
#endif

/* Steps cost less when the compiler knows their doublings. A kernel for any exponent therefore has
 * all eight ways to take three of them. */
#define THREE_STEPS(bits)                                                                          \
    case bits:                                                                                     \
        x = square(square(square(x, f, bits & 4, false), f, bits & 2, false), f, bits & 1, false); \
        KEEP_APART(bits);                                                                          \
        break

INLINE Residue climb(Modulus f, struct tf_ladder ladder)
{
    Residue x = first_power(f, ladder.start);
#ifdef STEPS
#pragma unroll
    for (int step = STEPS - 1; step > 0; step--)
        x = square(x, f, DOUBLINGS >> step & 1, false);
#else
    uint step = ladder.steps - 1;
#pragma unroll 1
    for (; step % 3; step--)
        x = square(x, f, ladder.doublings >> step & 1, false);
#pragma unroll 1
    for (; step; step -= 3)
        switch (ladder.doublings >> (step - 2) & 7) {
            THREE_STEPS(0);
            THREE_STEPS(1);
            THREE_STEPS(2);
            THREE_STEPS(3);
            THREE_STEPS(4);
            THREE_STEPS(5);
            THREE_STEPS(6);
            THREE_STEPS(7);
        }
#endif
    return square(x, f, true, true); /* p is odd */
}

/* Fills ends[c] with the number of survivors in chunks 0 to c, and returns the total. */
INLINE uint count_survivors(local const uint *tile, uint words, local uint *ends)
{
    const uint me = get_local_id(0);
    uint sum = 0;
#pragma unroll 4
    for (uint i = 0; i < CHUNK_WORDS; i++) {
        uint w = me * CHUNK_WORDS + (i + me) % CHUNK_WORDS; /* skewed across the banks */
        sum += w < words ? popcount(~tile[w]) : 0;
    }
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        ends[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += me >= reach ? ends[me - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    ends[me] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    return ends[GROUP - 1];
}

/* A walk through the survivors of a tile. `left` has those of the word not yet visited. */
typedef struct {
    uint word, left;
} Walk;

INLINE uint next_survivor(Walk *walk, local const uint *tile)
{
    while (!walk->left)
        walk->left = ~tile[++walk->word];
    uint bit = 31 - clz(walk->left);
    walk->left ^= 1u << bit;
    return 32 * walk->word + bit;
}

/* The walk that has passed `rank` survivors. In: there are more than that. */
INLINE Walk walk_from(uint rank, local const uint *tile, local const uint *ends)
{
    uint chunk = 0;
    for (uint reach = GROUP / 2; reach; reach /= 2)
        chunk += ends[chunk + reach - 1] <= rank ? reach : 0;
    rank -= chunk ? ends[chunk - 1] : 0;

    Walk walk = {chunk * CHUNK_WORDS, ~tile[chunk * CHUNK_WORDS]};
    for (; rank >= popcount(walk.left); walk.left = ~tile[++walk.word])
        rank -= popcount(walk.left);
#pragma unroll 1
    while (rank--)
        walk.left ^= 0x80000000 >> clz(walk.left);
    return walk;
}

/* Work items take equal shares of the survivors by rank, so no list of them is ever made. */
INLINE void test_tile(struct tf_shape shape, global struct tf_batch *batch, uint r, uint tile_at,
                      uint words, local const uint *tile, local uint *ends)
{
    const uint me = get_local_id(0), survivors = count_survivors(tile, words, ends);
    const uint group = get_group_id(0), random = (group + 40503 * batch->serial) * 2654435769u;
    const uint spacing = words ? batch->sample_spacing : 1; /* an empty batch has none */
    const bool is_sampled = group % spacing == batch->first_sampled;
    global struct tf_sample *sample = batch->samples + group / spacing;
    if (me == 0 && words) {
        ((global uint *)(batch + 1))[group] = survivors + (batch->serial << TF_COUNT_BITS);
        if (is_sampled) {
            sample->struck = tile[mul_hi(random, words)];
            sample->struck_at = tile_at + 32 * mul_hi(random, words);
        }
    }

    const uint first = survivors * me / GROUP, end = survivors * (me + 1) / GROUP;
    if (first == end)
        return;
    const uint sampled_rank = is_sampled ? mul_hi(random, survivors) : survivors;
    const Origin origin = origin_of(shape, batch->runs[r]);
    Walk walk = walk_from(first, tile, ends);
#pragma unroll 1
    for (uint rank = first; rank < end; rank++) {
        uint at = tile_at + next_survivor(&walk, tile);
        Modulus f = candidate(origin, at);
        Residue x = climb(f, shape.ladder);
        if (!may_be_one(x, f) && rank != sampled_rank)
            continue;
        if (is_one(x, f)) {
            uint hit = atomic_inc(&batch->hit_count);
            if (hit < TF_MAX_HITS)
                batch->hits[hit] = (struct tf_hit){r, at};
        }
        if (rank == sampled_rank) {
            vstore2(exported(x), 0, sample->residue);
            sample->residue_at = at;
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
search(struct tf_shape shape, global const uint *primes, global const uint *roots,
       global const uint *drifts, uint run_count, global struct tf_batch *batch,
       global const uint *phases, global uint *struck, uint next_run_count,
       global const struct tf_batch *next, global uint *next_phases, global uint *next_struck)
{
    local uint tile[TILE_WORDS], ends[GROUP];
    local ushort2 dense[TF_MAX_DENSE_PRIMES];
    const uint r = (uint)get_group_id(0) / shape.run_tiles;
    const uint t = (uint)get_group_id(0) % shape.run_tiles;
    if (r < next_run_count)
        sieve_run(shape, next->runs[r], t, primes, roots, next_phases + r * shape.local_primes,
                  next_struck + r * shape.run_words);

    /* A group with nothing to test goes through the barriers all the same: PoCL needs that. */
    const uint run_length = r < run_count ? batch->runs[r].length : 0;
    const uint length = min(sub_sat(run_length, t * TILE_BITS), (uint)TILE_BITS);
    const uint words = (length + 31) / 32;
    phases += r * shape.local_primes;
    if (length) {
        take_tile(tile, struck + r * shape.run_words + t * TILE_WORDS, length);
        list_dense(shape, dense, t, primes, drifts, phases);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (length) {
        strike_dense(shape, tile, words, dense);
        strike_sparse(shape, tile, length, t, (global const uint4 *)primes,
                      (global const uint4 *)drifts, (global const uint4 *)phases);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    test_tile(shape, batch, r, t * TILE_BITS, words, tile, ends);
}
