/* The sieve's tables, made once for a range. */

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

/* -2^96 / stride mod q. */
INLINE uint root_of(ulong stride, uint q)
{
    uint root = q - modular_inverse(stride % q, q);
    for (int i = 0; i < 3; i++)
        root = upsample(root, 0u) % q;
    return root;
}

/* A root for each prime, and a drift for each small one. In: the sums are 0. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
prepare_primes(struct tf_constants constants, global const uint *primes, global uint *roots,
               global uint *drifts, global struct tf_table_sums *sums)
{
    local struct tf_table_sums ours;
    if (get_local_id(0) == 0)
        ours = (struct tf_table_sums){0, 0};
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint j = get_global_id(0);
    if (j < constants.primes) {
        const uint root = root_of(constants.stride, primes[j]);
        roots[j] = root;
        atomic_add(&ours.roots, root);
    }
    if (j < constants.small_primes) {
        const uint q = primes[j], drift = fraction(q - TILE_BITS % q, q);
        drifts[j] = drift;
        atomic_add(&ours.drifts, drift);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (get_local_id(0) == 0) {
        atomic_add(&sums->roots, ours.roots);
        atomic_add(&sums->drifts, ours.drifts);
    }
}
