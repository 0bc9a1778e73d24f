// Makes many calls of a script's formulas, while its values stay in the threads' registers.
//
// The formulas are cut into segments, each of which ends with a value that must be renewed or with
// the formula's end. So there is one copy of the transform, and a switch before it for the rest.
// segments.c writes what is particular to the script:
//
//     POOL             how many values are held beside the one that is being renewed
//     STATES(DO)       DO(variable, its place in the pool between calls), for each state
//     BATCHES(DO)      DO(variable), for each that has a batch
//     SEGMENTS         the switch's cases, which set the next segment. Formula f starts with case f

#define NEXT_CALL 0xffffffffu

// Which register of its buffer holds a variable.
typedef struct {
    uint first, member_leap, entry_leap;
} Where;

#define PARAMETER(v) , global Z *batch##v, Where where##v
#define REGISTER(where) (where.first + member * where.member_leap + entry * where.entry_leap)
#define PLACE_IN(v) (batch##v + (size_t)REGISTER(where##v) * CELLS + place)
#define READ(v) load_pair(PLACE_IN(v), j)
#define WRITE(v, pair) store_pair(PLACE_IN(v), j, pair)

// The pool's first values are in registers, and the last LOCAL_POOL follow the tile.
#define PRIVATE_POOL (POOL - LOCAL_POOL)
#define POOL_SLOT(k, line)                                                                         \
    tile[FIRST * PITCH + ((((k)-PRIVATE_POOL) * CORE + j) * 2 + (line)) * MEMBERS * PLACES + id]

INLINE Pair get_pooled(const Spectrum *pool, local const Z *tile, uint id, const int k, const int j)
{
    if (k < PRIVATE_POOL)
        return pool[k][j];
    return (Pair){POOL_SLOT(k, 0), POOL_SLOT(k, 1)};
}

INLINE void put_pooled(Spectrum *pool, local Z *tile, uint id, const int k, const int j, Pair pair)
{
    if (k < PRIVATE_POOL) {
        pool[k][j] = pair;
    } else {
        POOL_SLOT(k, 0) = storable(pair.a);
        POOL_SLOT(k, 1) = storable(pair.b);
    }
}

#define GET(k) get_pooled(pool, tile, id, k, j)
#define PUT(k, pair) put_pooled(pool, tile, id, k, j, pair)
#define LOAD_STATE(v, home) PUT(home, READ(v));
#define STORE_STATE(v, home) WRITE(v, GET(home));

// A segment finds the last one's value, renewed, in `result`, and leaves its own there.
#define BEGIN_SEGMENT                                                                              \
    {                                                                                              \
        const uint id = thread(), member = own_member(), place = own_place();                      \
        EACH (j, 0, CORE) {                                                                        \
            Pair v[SCRIPT_VARIABLES], result = work[j];
#define END_SEGMENT(following)                                                                     \
    work[j] = result;                                                                              \
    }                                                                                              \
    segment = following;                                                                           \
    break;                                                                                         \
    }

// A product's code is long in M61, so there a segment only leaves its factors, and one copy of that
// code follows the switch.
enum { NO_PRODUCT, SQUARED, MULTIPLIED };
#if PRODUCTS_FOLLOW
#define SQUARE(f) (pending = SQUARED, f)
#define PRODUCT(f, g) (pending = MULTIPLIED, factor[j] = g, f)
#else
#define SQUARE(f) square_pair(f, w[j])
#define PRODUCT(f, g) multiply_pairs(f, g, w[j])
#endif

INLINE void make_product(Spectrum work, const Spectrum factor, uint pending, const Z *w)
{
    if (pending == SQUARED)
        EACH (j, 0, CORE)
            work[j] = square_pair(work[j], w[j]);
    if (pending == MULTIPLIED)
        EACH (j, 0, CORE)
            work[j] = multiply_pairs(work[j], factor[j], w[j]);
}

// As resident_routine.c has it. The multiplier is odd, so a change to any one call shows.
#define DIGEST(digest, call) ((digest)*0x9e3779b1u + (call))

// The calls of a launch. A call has its entry above its formula.
typedef struct {
    uint first, end, digest;
    uint last_entry; // which keeps even a damaged call within its table
    uint renewals;   // that they make
    uint period;     // one renewal in so many is watched, beginning with the first
} Stint;

kernel GROUP_SIZE void run(uint members, global const uint *calls, Stint stint,
                           global const Tables *tables, uint short_bits,
                           global Status *status BATCHES(PARAMETER))
{
    DECLARE_TILE(tile);
    const Workspace space = {tile, tables, core_slots(), short_bits};
    const bool holds = own_member() < members && has_place(); // or else it has only zeros
    Spectrum pool[POOL] = {0}, work = {0};
    uint next = stint.first, digest = 0, entry = 0, segment = NEXT_CALL, unwatched = 0;
    float strain = 0;
    if (holds) {
        const uint id = thread(), member = own_member(), place = own_place();
        EACH (j, 0, CORE) {
            STATES(LOAD_STATE)
        }
    }

    // The last lap renews a value that nobody wants, as PoCL cannot leave between two barriers.
    for (uint lap = 0; lap <= stint.renewals; lap++) {
        if (holds) {
            Z w[CORE];
            read_frequencies(w, tables);
            Spectrum factor;
            uint pending = NO_PRODUCT;
            do {
                if (segment == NEXT_CALL && next < stint.end) {
                    const uint call = calls[next++];
                    digest = DIGEST(digest, call);
                    segment = call % SCRIPT_FORMULAS;
                    entry = min(call >> 16, stint.last_entry);
                }
                switch (segment) {
                    SEGMENTS
                default:
                    segment = NEXT_CALL;
                }
            } while (segment == NEXT_CALL && next < stint.end);
            if (PRODUCTS_FOLLOW)
                make_product(work, factor, opaque(pending), w);
        }
        const bool watched = unwatched == 0 && lap < stint.renewals;
        strain = fmax(strain, renew(work, &space, watched, NO_EXTRAS));
        unwatched = (unwatched ? unwatched : stint.period) - 1;
    }

    if (holds) {
        const uint id = thread(), member = own_member(), place = own_place();
        EACH (j, 0, CORE) {
            STATES(STORE_STATE)
        }
        if (digest != stint.digest)
            atomic_or(&status->is_corrupt, 1);
    }
    report_strain(status, strain, &space);
}
