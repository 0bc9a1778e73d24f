#include "gpu/residue/transform/depot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/convoy.h"
#include "gpu/residue/transform/haul.h"
#include "gpu/residue/transform/turnstile.h"

enum { MOST_REPEATS = 8 };

/* One call of depot_travel. Until it has arrived, only the driver touches it. */
struct journey {
    struct batch x;
    const struct itinerary *itinerary;
    uint32_t done;
    float round_off;
    bool failed, arrived;
    struct error err;
    pthread_cond_t arrival;
};

struct seat {
    struct convoy *convoy; /* NULL while it is free */
    uint64_t exponent;
    bool is_new; /* the device does not have its weights yet */
    struct journey *journey;
};

struct convoy {
    struct depot *depot;
    LIST_ENTRY(convoy) link;
    struct shape shape;
    struct seat seats[CONVOY_MAX_SEATS];
    size_t seat_count, taken;
    pthread_cond_t news;
    pthread_t driver;
    bool failed;

    /* The driver's own. */
    struct device *channel;
    struct haul *haul;
    struct error err;
};

struct depot {
    struct device *device;
    unsigned users;       /* seats and halts; under the device's lock */
    pthread_mutex_t lock; /* of the convoys and their seats */
    LIST_HEAD(, convoy) convoys;

    /* Convoys run side by side only while they fit the cache together. */
    struct turnstile turnstile;
};

/* A convoy with so many words for each compute unit is a little larger than any that timed best. */
enum { WORDS_A_UNIT = 32 << 10 };

static size_t full_convoy(const struct device_info *device, uint64_t length)
{
    return MAX(2, howmany((uint64_t)device->compute_units * WORDS_A_UNIT, length));
}

size_t depot_seats(const struct device_info *device, const struct shape *shape)
{
    return MIN(full_convoy(device, shape_length(shape)), CONVOY_MAX_SEATS);
}

static struct depot *enter_depot(struct device *device)
{
    struct device *root = device->root;
    pthread_mutex_lock(&root->lock);
    if (!root->depot) {
        root->depot = memory_new(1, sizeof *root->depot);
        root->depot->device = root;
        pthread_mutex_init(&root->depot->lock, NULL);
        turnstile_init(&root->depot->turnstile);
    }
    struct depot *depot = root->depot;
    depot->users++;
    pthread_mutex_unlock(&root->lock);
    return depot;
}

static void leave_depot(struct depot *depot)
{
    struct device *root = depot->device;
    pthread_mutex_lock(&root->lock);
    if (--depot->users == 0) {
        root->depot = NULL;
        turnstile_destroy(&depot->turnstile);
        pthread_mutex_destroy(&depot->lock);
        free(depot);
    }
    pthread_mutex_unlock(&root->lock);
}

void depot_halt(struct device *device)
{
    turnstile_enter(&enter_depot(device)->turnstile, TURNSTILE_WHOLE);
}

void depot_resume(struct device *device)
{
    struct depot *depot = device->root->depot;
    turnstile_leave(&depot->turnstile, TURNSTILE_WHOLE);
    leave_depot(depot);
}

/* Sleeps until a seat has a journey, and copies all the seats. False once none is taken. */
static bool await_journeys(struct convoy *convoy, struct seat *seats)
{
    bool has_journeys = false;
    pthread_mutex_lock(&convoy->depot->lock);
    while (convoy->taken > 0) {
        for (size_t i = 0; i < convoy->seat_count; i++) {
            seats[i] = convoy->seats[i];
            has_journeys |= seats[i].journey != NULL;
            if (seats[i].journey)
                convoy->seats[i].is_new = false;
        }
        if (has_journeys)
            break;
        pthread_cond_wait(&convoy->news, &convoy->depot->lock);
    }
    pthread_mutex_unlock(&convoy->depot->lock);
    return has_journeys;
}

/* A journey boards between two hauls, so all but its last have HAUL squarings. */
static struct order next_order(size_t seat, const struct journey *journey)
{
    struct order order = {(uint32_t)seat, MIN(HAUL, journey->itinerary->squarings - journey->done)};
    memcpy(order.triples, journey->itinerary->triples + journey->done / 32,
           howmany(order.squarings, 32) * sizeof(uint32_t));
    return order;
}

static int board(struct convoy *convoy, size_t number, const struct seat *seat)
{
    if (seat->is_new)
        haul_seat(convoy->haul, number, seat->exponent);
    if (seat->journey->done > 0)
        return 0;
    return haul_board(convoy->haul, number, seat->journey->x, &convoy->err);
}

static bool is_over(const struct journey *journey)
{
    return journey->failed || journey->done == journey->itinerary->squarings;
}

/* The whole hauls without a tripling that the journey has next, up to `most`. */
static unsigned count_plain_hauls(const struct journey *journey, unsigned most)
{
    const struct itinerary *itinerary = journey->itinerary;
    const uint32_t *triples = itinerary->triples + journey->done / 32;
    const unsigned whole = MIN((itinerary->squarings - journey->done) / HAUL, most);
    unsigned words = 0;
    while (words < whole * HAUL / 32 && triples[words] == 0)
        words++;
    return words / (HAUL / 32);
}

/* A small convoy's hauls are short, and the waits between them would take much of a core. So while
 * nobody could board, the same haul is made several times without a wait. */
static unsigned count_repeats(const struct convoy *convoy, const struct seat *seats)
{
    unsigned times = MOST_REPEATS;
    for (size_t i = 0; i < convoy->seat_count; i++) {
        if (seats[i].journey)
            times = count_plain_hauls(seats[i].journey, times);
        else if (seats[i].convoy)
            return 1;
    }
    return MAX(times, 1);
}

/* Those that arrive alight before the one wait, as each wait costs the CPU as much as many
 * launches. */
static int run(struct convoy *convoy, const struct seat *seats, const struct order *orders,
               size_t count)
{
    const unsigned times = count_repeats(convoy, seats);
    if (haul_start(convoy->haul, orders, count, times, &convoy->err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct journey *journey = seats[orders[i].seat].journey;
        journey->done += times * orders[i].squarings;
        if (is_over(journey) &&
            haul_alight(convoy->haul, orders[i].seat, journey->x, &convoy->err) < 0)
            return -1;
    }
    return haul_finish(convoy->haul, &convoy->err);
}

/* A fault of one seat ends only that journey. */
static void note_outcome(const struct convoy *convoy, size_t number, struct journey *journey)
{
    float round_off = 0;
    journey->failed = haul_outcome(convoy->haul, number, &round_off, &journey->err) < 0;
    journey->round_off = fmaxf(journey->round_off, round_off);
}

static int run_in_turn(struct convoy *convoy, const struct seat *seats, const struct order *orders,
                       size_t travelling)
{
    struct depot *depot = convoy->depot;
    const size_t full = full_convoy(&depot->device->info, shape_length(&convoy->shape));
    const unsigned share = (unsigned)howmany(TURNSTILE_WHOLE * travelling, full);
    turnstile_enter(&depot->turnstile, share);
    const int rc = run(convoy, seats, orders, travelling);
    turnstile_leave(&depot->turnstile, share);
    return rc;
}

static int make_haul(struct convoy *convoy, const struct seat *seats)
{
    struct order orders[CONVOY_MAX_SEATS];
    size_t travelling = 0;
    for (size_t i = 0; i < convoy->seat_count; i++) {
        if (!seats[i].journey)
            continue;
        if (board(convoy, i, &seats[i]) < 0)
            return -1;
        orders[travelling++] = next_order(i, seats[i].journey);
    }
    if (run_in_turn(convoy, seats, orders, travelling) < 0)
        return -1;
    for (size_t i = 0; i < convoy->seat_count; i++)
        if (seats[i].journey)
            note_outcome(convoy, i, seats[i].journey);
    return 0;
}

static void announce_arrivals(struct convoy *convoy, const struct seat *seats, bool failed)
{
    pthread_mutex_lock(&convoy->depot->lock);
    convoy->failed = failed;
    for (size_t i = 0; i < convoy->seat_count; i++) {
        struct journey *journey = seats[i].journey;
        if (journey && failed) {
            journey->failed = true;
            journey->err = convoy->err;
        }
        if (journey && is_over(journey)) {
            convoy->seats[i].journey = NULL;
            journey->arrived = true;
            pthread_cond_signal(&journey->arrival);
        }
    }
    pthread_mutex_unlock(&convoy->depot->lock);
}

static void *drive(void *data)
{
    struct convoy *convoy = data;
    convoy->channel = device_open_channel(convoy->depot->device, &convoy->err);
    if (convoy->channel)
        convoy->haul = haul_open(convoy->channel, convoy->shape, convoy->seat_count, &convoy->err);
    bool failed = !convoy->haul;
    struct seat seats[CONVOY_MAX_SEATS];
    while (await_journeys(convoy, seats)) {
        failed = failed || make_haul(convoy, seats) < 0;
        announce_arrivals(convoy, seats, failed);
    }
    haul_close(convoy->haul);
    device_close(convoy->channel);
    return NULL;
}

static void free_convoy(struct convoy *convoy)
{
    pthread_cond_destroy(&convoy->news);
    free(convoy);
}

static struct convoy *convoy_with_room(struct depot *depot, const struct shape *shape)
{
    struct convoy *fullest = NULL, *convoy = NULL;
    LIST_FOREACH(convoy, &depot->convoys, link)
    {
        if (convoy->failed || convoy->taken == convoy->seat_count ||
            !shape_equal(&convoy->shape, shape))
            continue;
        if (!fullest || convoy->taken > fullest->taken)
            fullest = convoy;
    }
    return fullest;
}

/* Its driver waits for the lock, by when the first seat is taken. */
static struct convoy *found_convoy(struct depot *depot, const struct shape *shape,
                                   struct error *err)
{
    struct convoy *convoy = memory_new(1, sizeof *convoy);
    convoy->depot = depot;
    convoy->shape = *shape;
    convoy->seat_count = depot_seats(&depot->device->info, shape);
    pthread_cond_init(&convoy->news, NULL);
    const int code = pthread_create(&convoy->driver, NULL, drive, convoy);
    if (code == 0) {
        LIST_INSERT_HEAD(&depot->convoys, convoy, link);
        return convoy;
    }
    error_sys(err, code, "start a thread");
    free_convoy(convoy);
    return NULL;
}

struct seat *depot_take_seat(struct device *device, const struct shape *shape, uint64_t exponent,
                             struct error *err)
{
    struct depot *depot = enter_depot(device);
    pthread_mutex_lock(&depot->lock);
    struct convoy *convoy = convoy_with_room(depot, shape);
    if (!convoy)
        convoy = found_convoy(depot, shape, err);
    struct seat *seat = NULL;
    if (convoy) {
        for (seat = convoy->seats; seat->convoy;)
            seat++;
        *seat = (struct seat){convoy, exponent, .is_new = true};
        convoy->taken++;
    }
    pthread_mutex_unlock(&depot->lock);
    if (!seat)
        leave_depot(depot);
    return seat;
}

void depot_leave_seat(struct seat *seat)
{
    if (!seat)
        return;
    struct convoy *convoy = seat->convoy;
    struct depot *depot = convoy->depot;
    pthread_mutex_lock(&depot->lock);
    seat->convoy = NULL;
    const bool is_last = --convoy->taken == 0;
    if (is_last) {
        LIST_REMOVE(convoy, link);
        pthread_cond_signal(&convoy->news);
    }
    pthread_mutex_unlock(&depot->lock);
    if (is_last) {
        pthread_join(convoy->driver, NULL);
        free_convoy(convoy);
    }
    leave_depot(depot);
}

int depot_travel(struct seat *seat, struct batch x, const struct itinerary *itinerary,
                 float *round_off, struct error *err)
{
    struct convoy *convoy = seat->convoy;
    struct journey journey = {x, itinerary};
    pthread_cond_init(&journey.arrival, NULL);
    pthread_mutex_lock(&convoy->depot->lock);
    seat->journey = &journey;
    pthread_cond_signal(&convoy->news);
    while (!journey.arrived)
        pthread_cond_wait(&journey.arrival, &convoy->depot->lock);
    pthread_mutex_unlock(&convoy->depot->lock);
    pthread_cond_destroy(&journey.arrival);

    *round_off = fmaxf(*round_off, journey.round_off);
    if (!journey.failed)
        return 0;
    *err = journey.err;
    return -1;
}
