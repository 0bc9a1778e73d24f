/* A longer stride takes fewer values. But its polynomial takes longer to build, and leaves less of
 * the window for the values that share a convolution. So every stride is priced. */
#include "gpu/pm1/polynomial_plan.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/pm1/sumset.h"
#include "gpu/pm1/walk.h"
#include "gpu/pm1/window.h"

/* The products of the first primes, and those that fill the gaps between them best. */
static const unsigned wheels[] = {6,    30,    42,    210,   330,   2310,   2730,   3570,
                                  3990, 30030, 39270, 43890, 46410, 510510, 570570, 746130};

/* What checksums and watching round-off add to the times of a plain ring. */
#define GUARDED 1.1

/* A convolution of 733,184 was measured at 13 times the cost for each entry of this length. */
enum { LONGEST_WINDOW = 1 << 18 };

enum {
    MAX_TURNS = 18,
    REGISTERS_FOR_A_TRACK = 64,  /* of the memory, so that tracks take a sixteenth at most */
    SET_UP_MULTIPLICATIONS = 9,  /* for each root: the products, the weights and the prediction */
    SCRATCH_FOR_AN_ENTRY = 10,   /* of the window, in registers: at most, on GMP or a device */
    LAUNCHES_FOR_A_PRODUCT = 80, /* of polynomials: its power, and the doubling of that */
};

static double convolution_seconds(const struct costs *costs, size_t length)
{
    return convolution_cost(length) * costs->convolution;
}

/* What a member of a batch takes, as a share of a single register's time. */
static double share_in_tracks(const struct costs *costs, size_t tracks)
{
    return costs->in_batch + (costs->alone - costs->in_batch) / (double)tracks;
}

/* Two multiplications for the walk; one to restore the sum and one for the product. */
static double value_seconds(const struct scheme *scheme, const struct costs *grown)
{
    const double restore = grown->multiply_by - grown->prepare;
    const double absorb = restore + grown->prepare + grown->multiply_by;
    return GUARDED * (walk_step_cost(grown) + absorb) * share_in_tracks(grown, scheme->tracks);
}

/* A value's share of one convolution. */
static double sum_seconds(const struct scheme *scheme, const struct costs *grown)
{
    return convolution_seconds(grown, scheme->window) / (double)(scheme->window - scheme->degree);
}

struct value_seconds polynomial_value_seconds(const struct scheme *scheme,
                                              const struct costs *costs)
{
    const struct costs grown = costs_with_sums(costs, scheme->terms);
    const double walk = GUARDED * walk_step_cost(&grown) * share_in_tracks(&grown, scheme->tracks);
    return (struct value_seconds){walk, sum_seconds(scheme, &grown),
                                  value_seconds(scheme, &grown) - walk};
}

double polynomial_seconds(const struct scheme *scheme, const struct costs *costs,
                          const struct prime_range *range, uint64_t from, uint64_t to)
{
    (void)range;
    const struct costs grown = costs_with_sums(costs, scheme->terms);
    return (value_seconds(scheme, &grown) + sum_seconds(scheme, &grown)) * (double)(to - from) /
           (double)scheme->stride;
}

/* It includes the values that the ends of the range need beyond their share. */
static double set_up_seconds(const struct scheme *scheme, const struct sumset *sumset,
                             const struct costs *grown)
{
    const double degree = (double)sumset->size;
    const double each = SET_UP_MULTIPLICATIONS * grown->multiply_by * grown->in_batch +
                        walk_step_cost(grown) * share_in_tracks(grown, scheme->tracks);
    double products = 0;
    for (size_t i = 0; i < sumset->count; i++)
        products += sumset->progressions[i].length - 1;
    const double extra_values = 2.0 * (double)sumset->reach / (double)sumset->stride + 1;
    return degree * each + products * LAUNCHES_FOR_A_PRODUCT * grown->square * grown->alone +
           2 * convolution_seconds(grown, sumset->size) +
           convolution_seconds(grown, scheme->window) / 2 +
           extra_values * value_seconds(scheme, grown) + walk_start_cost(grown, sumset->stride) +
           grown->new_ring;
}

/* As many as keep the device busy, if they divide d and take little of the memory. */
static size_t choose_tracks(const struct costs *grown, size_t d)
{
    const size_t most = MIN(grown->full_batch, costs_room(grown, 0) / REGISTERS_FOR_A_TRACK);
    size_t tracks = 1;
    while (2 * tracks <= most && d % (2 * tracks) == 0)
        tracks *= 2;
    return tracks;
}

/* In registers, as a multiple of the tracks. */
static size_t largest_piece(const struct scheme *scheme, const struct costs *grown)
{
    return grown->largest_allocation / grown->register_size / scheme->tracks * scheme->tracks;
}

/* The first two pieces each hold d + 1 entries, as the set-up needs. */
static size_t choose_piece(const struct scheme *scheme, const struct costs *grown)
{
    const size_t pieces = MAX(2, howmany(scheme->window, largest_piece(scheme, grown)));
    return roundup(MAX(scheme->degree / 2 + 1, howmany(scheme->window, pieces)), scheme->tracks);
}

/* The part of `wanted` that fits beside its convolution's scratch and `taken` registers. A small
 * window cannot fill all the scratch that a ring may take. */
static size_t room_for_window(const struct costs *grown, size_t taken, size_t wanted)
{
    const size_t room = costs_room(grown, taken), window = MIN(wanted, room);
    const size_t full_scratch = howmany(convolution_scratch(window), grown->register_size);
    const size_t beside_full = costs_room(grown, taken + full_scratch);
    const size_t beside_own = room / (1 + SCRATCH_FOR_AN_ENTRY);
    return MIN(window, MAX(beside_full, beside_own));
}

/* The longest window that is no longer than `wanted` and fits; 0 if none does. */
static size_t fit_window(const struct scheme *scheme, const struct costs *grown, size_t wanted)
{
    const size_t d = scheme->degree / 2, tracks = scheme->tracks;
    const size_t largest = largest_piece(scheme, grown);
    size_t window = MIN(wanted, MIN(LONGEST_WINDOW, WINDOW_MAX_PIECES * largest));
    const size_t taken =
        scan_registers(tracks) + d + 2 + grown->full_batch; /* the ring's scratch */
    window = room_for_window(grown, taken, window) / tracks * tracks;
    if (d + tracks > largest || window < scheme->degree + 2 * tracks)
        return 0;
    return window;
}

struct search {
    const struct costs *costs;
    struct prime_range range;
    uint64_t from;
    struct scheme best;
    double least;
};

static void try_window(struct search *search, struct scheme scheme, const struct sumset *sumset,
                       size_t wanted)
{
    const struct costs grown = costs_with_sums(search->costs, scheme.terms);
    scheme.window = fit_window(&scheme, &grown, wanted);
    if (scheme.window == 0)
        return;
    scheme.piece = choose_piece(&scheme, &grown);
    scheme.entries = scheme.degree / 2 + 2 + scheme.window;
    scheme.setup_seconds = set_up_seconds(&scheme, sumset, &grown);
    const double seconds =
        scheme.setup_seconds +
        polynomial_seconds(&scheme, search->costs, &search->range, search->from, search->range.end);
    if (seconds < search->least) {
        search->least = seconds;
        search->best = scheme;
    }
}

/* The next number below n that has only four significant bits. */
static size_t round_below(size_t n)
{
    size_t unit = 1;
    while ((n - 1) / unit >= 16)
        unit *= 2;
    return (n - 1) / unit * unit;
}

/* Tries the longest window that fits and is of use, and shorter ones that may convolve quicker. */
static void try_stride(struct search *search, unsigned wheel, unsigned turns)
{
    const struct sumset sumset = sumset_of(wheel, turns);
    struct scheme scheme = {&polynomial_method, search->range.multiplier, sumset.stride};
    scheme.wheel = wheel;
    scheme.degree = sumset.size;
    if (sumset.size >= LONGEST_WINDOW)
        return;
    scheme.terms = convolution_terms(sumset.size + 1);
    if (scheme.terms > search->costs->max_terms)
        return;
    const struct costs grown = costs_with_sums(search->costs, scheme.terms);
    scheme.tracks = choose_tracks(&grown, sumset.size / 2);

    const uint64_t values =
        sumset_end_value(&sumset, search->range.end) - sumset_first_value(&sumset, search->from);
    const size_t longest = fit_window(&scheme, &grown, sumset.size + values + 2 * scheme.tracks);
    if ((double)(values + sumset.size) * value_seconds(&scheme, &grown) > search->least)
        return;
    for (size_t window = longest; window > MAX(sumset.size, longest / 4);
         window = round_below(window))
        try_window(search, scheme, &sumset, window);
}

double polynomial_plan(struct scheme *scheme, const struct costs *costs,
                       const struct prime_range *range, uint64_t from)
{
    struct search search = {costs, *range, from, .least = INFINITY};
    for (size_t i = 0; i < COUNT_OF(wheels); i++) {
        if (from == range_origin(range)) {
            search.range.multiplier = range_multiplier_beside(wheels[i]);
            search.from = range_origin(&search.range);
        }
        if (wheels[i] % search.range.multiplier == 0)
            continue;
        for (unsigned turns = 1; turns <= MAX_TURNS; turns++)
            try_stride(&search, wheels[i], turns);
    }
    *scheme = search.best;
    return search.least;
}
