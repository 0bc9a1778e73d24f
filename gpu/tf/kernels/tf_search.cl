/* The search kernel. Each group does its part in sieving a later lot, and then sieves and tests one
 * tile of this lot. The groups of a compute unit soon fall out of step, so that the memory traffic
 * of some hides behind the arithmetic of the others.
 *
 * A candidate f divides 2^p - 1 if 2^p, or equally 2^-p, is 1 mod f. A tester computes that power.
 * Its source comes before this one, and defines:
 *
 *   Origin  origin_of(constants, run)       what the candidates of a run share
 *   Modulus candidate(origin, i)
 *   Residue first_power(f, start)           where the powering starts
 *   Residue square(x, f, doubled, last)     one step of it
 *   bool    may_end_at_one(x, f)            before the last step; quick, and rarely true
 *   bool    is_one(x, f)                    after it
 *   long2   exported(x)                     as tf_spot_check holds it */

/* A tile's survivors are counted in chunks, one for each thread. */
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
        x = square(x, f, bits & 4, false);                                                         \
        x = square(x, f, bits & 2, false);                                                         \
        x = square(x, f, bits & 1, false);                                                         \
        KEEP_APART(bits);                                                                          \
        break

/* All steps of the powering but the last. */
INLINE Residue power_but_last(Modulus f, struct tf_powering powering)
{
#ifdef STEPS /* the kernel is for one exponent */
    Residue x = first_power(f, START);
#pragma unroll
    for (int step = STEPS - 1; step > 0; step--)
        x = square(x, f, DOUBLINGS >> step & 1, false);
#else
    Residue x = first_power(f, powering.start);
    uint step = powering.steps - 1;
#pragma unroll 1
    for (; step % 3; step--)
        x = square(x, f, powering.doublings >> step & 1, false);
#pragma unroll 1
    for (; step; step -= 3)
        switch (powering.doublings >> (step - 2) & 7) {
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
    return x;
}

/* Fills ends[c] with the number of survivors in chunks 0 to c, and returns the total. */
INLINE uint count_survivors(local const uint *tile, uint words, local uint *ends)
{
    const uint me = get_local_id(0);
    /* Threads that read an odd distance apart use different banks of local memory. */
    const uint skew = CHUNK_WORDS % 2 ? 0 : me;
    uint sum = 0;
#pragma unroll 4
    for (uint i = 0; i < CHUNK_WORDS; i++) {
        uint w = me * CHUNK_WORDS + (i + skew) % CHUNK_WORDS;
        if (w < words)
            sum += popcount(~tile[w]);
    }
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        ends[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= reach)
            sum += ends[me - reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    ends[me] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    return ends[GROUP - 1];
}

/* The survivors of a tile that are still to come. `left` has those of the word not yet visited. */
typedef struct {
    uint word, left;
} Survivors;

INLINE uint next_survivor(Survivors *rest, local const uint *tile)
{
    while (!rest->left)
        rest->left = ~tile[++rest->word];
    uint bit = 31 - clz(rest->left);
    rest->left ^= 1u << bit;
    return 32 * rest->word + bit;
}

/* Those that follow the first `rank`. In: there are more than that. */
INLINE Survivors survivors_from(uint rank, local const uint *tile, local const uint *ends)
{
    uint chunk = 0;
    for (uint reach = GROUP / 2; reach; reach /= 2)
        if (ends[chunk + reach - 1] <= rank)
            chunk += reach;
    if (chunk)
        rank -= ends[chunk - 1];

    Survivors rest = {chunk * CHUNK_WORDS, ~tile[chunk * CHUNK_WORDS]};
    while (rank >= popcount(rest.left)) {
        rank -= popcount(rest.left);
        rest.left = ~tile[++rest.word];
    }
#pragma unroll 1
    while (rank--)
        rest.left ^= 0x80000000 >> clz(rest.left);
    return rest;
}

INLINE void record_hit(global struct tf_sheet *sheet, struct tf_hit hit)
{
    const uint index = atomic_inc(&sheet->hit_count);
    atomic_add(&sheet->hit_sum, TF_HIT_SUM(hit));
    if (index < TF_MAX_HITS)
        sheet->hits[index] = hit;
}

/* A sieved tile in local memory. It starts at position `at` of run number `run`. */
typedef struct {
    local const uint *bits, *ends;
    uint run, at, words, survivors;
} Tile;

/* Threads take equal shares of the survivors by rank, so no list of them is ever made. A few
 * tiles also fill in a spot check, with a word of their sieve and a residue picked at random. */
INLINE void test_tile(struct tf_constants constants, struct tf_lot lot,
                      global struct tf_sheet *sheet, struct tf_run run, Tile tile)
{
    const uint me = get_local_id(0), group = get_group_id(0);
    const uint random = (group + 40503 * lot.serial) * 2654435769u; /* Fibonacci hashing */
    const bool is_checked = group % lot.check_spacing == lot.first_checked;
    global struct tf_spot_check *spot = sheet->spot_checks + group / lot.check_spacing;
    if (me == 0 && tile.words && is_checked) {
        spot->struck = tile.bits[mul_hi(random, tile.words)];
        spot->struck_at = tile.at + 32 * mul_hi(random, tile.words);
    }

    const uint first = tile.survivors * me / GROUP, end = tile.survivors * (me + 1) / GROUP;
    if (first == end)
        return;
    const uint checked_rank = is_checked ? mul_hi(random, tile.survivors) : tile.survivors;
    const Origin origin = origin_of(constants, run);
    Survivors rest = survivors_from(first, tile.bits, tile.ends);
#pragma unroll 1
    for (uint rank = first; rank < end; rank++) {
        const uint at = tile.at + next_survivor(&rest, tile.bits);
        const Modulus f = candidate(origin, at);
        Residue x = power_but_last(f, constants.powering);
        if (!may_end_at_one(x, f) && rank != checked_rank)
            continue;
        x = square(x, f, true, true); /* p is odd */
        if (is_one(x, f))
            record_hit(sheet, (struct tf_hit){tile.run, at});
        if (rank == checked_rank) {
            vstore2(exported(x), 0, spot->residue);
            spot->residue_at = at;
        }
    }
}

/* A group reads a run once, so that its sum speaks for all its threads. The length bounds writes to
 * the sieve, and so is not trusted. Beyond the lot's runs, it is 0. */
INLINE struct tf_run read_run(struct tf_constants constants, struct tf_lot lot,
                              global const struct tf_sheet *sheet, uint r, local uint *sum)
{
    struct tf_run run = {{0, 0, 0}, 0};
    if (r < lot.run_count)
        run = sheet->runs[r];
    *sum = TF_RUN_SUM(lot, run);
    run.length = min(run.length, constants.run_length);
    return run;
}

INLINE global struct tf_tile_report *report_of_group(global struct tf_sheet *sheet)
{
    return (global struct tf_tile_report *)(sheet + 1) + get_group_id(0);
}

#ifdef PTX /* given the size of a group, NVIDIA's compiler would ignore the limit on registers */
#define GROUP_SIZE_IS_FIXED
#else
#define GROUP_SIZE_IS_FIXED __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif

/* A group works on tile t of run r. Each of the two lots has a sheet, the phases of the small
 * primes in its runs, and the candidates that the large primes have struck. */
kernel GROUP_SIZE_IS_FIXED void search(struct tf_constants constants, global const uint4 *primes,
                                       global const uint4 *roots, global const uint4 *drifts,
                                       struct tf_lot lot, global struct tf_sheet *sheet,
                                       global const uint4 *phases, global uint2 *struck,
                                       struct tf_lot later_lot, global struct tf_sheet *later_sheet,
                                       global uint4 *later_phases, global uint2 *later_struck)
{
    local uint bits[TILE_WORDS];
    local uint list[TF_DENSE_ROOM(TILE_WORDS)]; /* the dense primes, and then the chunks' ends */
    local struct tf_run run, later_run;
    local struct tf_tile_report report;

    const bool is_leader = get_local_id(0) == 0;
    const uint r = (uint)get_group_id(0) / constants.run_tiles;
    const uint t = (uint)get_group_id(0) % constants.run_tiles;
    const uint phases_at = r * (constants.small_primes / 4), struck_at = r * constants.run_words;
    if (is_leader) {
        report = (struct tf_tile_report){{0, 0, 0}, {0, 0, 0}};
        run = read_run(constants, lot, sheet, r, &report.test.run_sum);
        later_run = read_run(constants, later_lot, later_sheet, r, &report.sieve.run_sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (r < later_lot.run_count)
        sieve_run(constants, later_run, t, primes, roots, later_phases + phases_at,
                  later_struck + struck_at, &report.sieve);

    /* A group with nothing to test goes through the barriers all the same: PoCL needs that. */
    const uint length = min(sub_sat(run.length, t * TILE_BITS), (uint)TILE_BITS);
    const uint words = (length + 31) / 32;
    const SmallPrimes tables = {primes, drifts, phases + phases_at};
    uint table_sum = 0;
    if (length) {
        take_tile(bits, struck + struck_at + t * TILE_WORDS, length);
        list_dense(constants, list, tables, t, &table_sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (length) {
        strike_dense(constants, bits, words, list);
        strike_sparse(constants, bits, length, tables, t, &table_sum);
        atomic_add(&report.test.table_sum, table_sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint survivors = count_survivors(bits, words, list);

    if (is_leader && r < later_lot.run_count)
        report_of_group(later_sheet)->sieve = report.sieve;
    if (is_leader && r < lot.run_count) {
        report.test.survivors = survivors;
        report_of_group(sheet)->test = report.test;
    }
    test_tile(constants, lot, sheet, run, (Tile){bits, list, r, t * TILE_BITS, words, survivors});
}
