/* What the host and the kernels exchange. This file is both OpenCL C and C.
 *
 * A run is a stretch of the candidates of one class. A tile is the part of a run that one work
 * group sieves and tests. A lot is the runs that one launch tests. */

enum {
    TF_MAX_RUNS = 1024, /* in a lot */
    TF_MAX_HITS = 64,
    TF_SPOT_CHECKS = 16,
    TF_LIMB_BITS = 30, /* of the integer testers */
    TF_RESIDUE_SHIFT = 60,
};

/* How many dense primes a group has room for. */
#define TF_DENSE_ROOM(tile_words) ((tile_words) < 4096 ? 256 : (tile_words) / 16)

/* Left-to-right binary powering: from the tester's first power for `start`, square `steps` times,
 * and double after each squaring whose bit in `doublings` is set. The last step has bit 0. */
struct tf_powering {
    uint start, steps, doublings;
};

/* What stays the same through a range. */
struct tf_constants {
    ulong stride; /* from one candidate of a class to the next */
    uint bits;    /* 2^(bits - 1) < f < 2^bits */
    struct tf_powering powering;
    uint run_length, run_tiles, run_words; /* of the longest run; a word has 32 candidates */
    /* Of the sieve's `primes`, the first `small_primes` strike tiles, and the others whole runs.
     * The first `dense_primes` strike so often that each gets 32 threads. All are multiples of 4.
     */
    uint dense_primes, small_primes, primes;
};

/* A kernel takes this by value, so that no fault in device memory can reach it. */
struct tf_lot {
    uint serial, run_count;
    uint first_checked, check_spacing; /* in tiles */
};

/* The candidates first + i stride, for i < length. */
struct tf_run {
    uint first[3], length;
};

/* Candidate `at` of a run seems to be a factor. */
struct tf_hit {
    uint run, at;
};

/* Evidence that a tile was done right. Positions count from the start of its run. */
struct tf_spot_check {
    long residue[2]; /* of the survivor at `residue_at`: [0] + [1] 2^TF_RESIDUE_SHIFT */
    uint residue_at;
    uint struck, struck_at; /* one word of the sieve */
    uint unused;
};

/* Device memory may lose a bit at any time. So a group adds up, mod 2^32, all that it reads from
 * the tables and the sheet, and all that it leaves there for others, and the host balances the
 * sums. The serial number keeps an old report from passing. */
#define TF_RUN_SUM(lot, run)                                                                       \
    ((lot).serial + (run).first[0] + (run).first[1] + (run).first[2] + (run).length)
#define TF_HIT_SUM(hit) (1 + (hit).run + (hit).at)

/* The tables that prepare_primes made. */
struct tf_table_sums {
    uint roots, drifts;
};

/* One group's part in sieving a run. */
struct tf_sieve_report {
    uint run_sum;
    uint table_sum; /* primes and roots read */
    uint phase_sum; /* phases written */
};

/* One group's tile. */
struct tf_test_report {
    uint run_sum;
    uint table_sum; /* small primes, drifts and phases read */
    uint survivors;
};

struct tf_tile_report {
    struct tf_sieve_report sieve;
    struct tf_test_report test;
};

/* A lot's runs, and what was found in them. In memory, a tf_tile_report for each tile follows. */
struct tf_sheet {
    struct tf_run runs[TF_MAX_RUNS];

    /* Only the rest is read back. */
    uint hit_count, hit_sum; /* these go on counting when `hits` is full */
    struct tf_hit hits[TF_MAX_HITS];
    struct tf_spot_check spot_checks[TF_SPOT_CHECKS];
};
