/* What the host and the search kernel exchange. This file is both OpenCL C and C. */

enum {
    TF_MAX_RUNS = 1024,
    TF_MAX_HITS = 64,
    TF_SAMPLES = 16,
    TF_MAX_DENSE_PRIMES = 1024,
    TF_COUNT_BITS = 20,
    TF_LIMB_BITS = 30, /* of the integer tester */
    TF_SAMPLE_SHIFT = 60,
};

/* The steps to 2^p: from the power 2^start, square `steps` times, and double after each squaring
 * whose bit in `doublings` is set. The last step has bit 0. */
struct tf_ladder {
    uint start, steps, doublings;
};

/* What stays the same through a range. */
struct tf_shape {
    ulong stride; /* from one candidate of a class to the next */
    uint bits;    /* 2^(bits - 1) < f < 2^bits */
    struct tf_ladder ladder;
    uint run_tiles, run_words;
    /* The first `local_primes` of the `primes` sieve each tile, and the others whole runs. The
     * first `dense_primes` strike often enough to give each of them 32 work items. Those two
     * counts are multiples of 4. */
    uint dense_primes, local_primes, primes;
};

/* The candidates first + i stride, for i < length. */
struct tf_run {
    uint first[3], length;
};

struct tf_hit {
    uint run, at;
};

/* Evidence that a tile was done right. Positions count from the start of its run. */
struct tf_sample {
    long residue[2]; /* of the survivor at `residue_at`: [0] + [1] 2^TF_SAMPLE_SHIFT */
    uint residue_at;
    uint struck, struck_at; /* one word of the sieve */
};

/* The runs of one launch, and what was found in them. In memory, a uint for each of their tiles
 * follows: its count of survivors, plus serial << TF_COUNT_BITS. */
struct tf_batch {
    uint serial;
    uint first_sampled, sample_spacing; /* in tiles */
    struct tf_run runs[TF_MAX_RUNS];

    /* Only the rest is read back. */
    uint hit_count; /* which goes on counting when `hits` is full */
    struct tf_hit hits[TF_MAX_HITS];
    struct tf_sample samples[TF_SAMPLES];
};
