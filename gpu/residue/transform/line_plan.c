#include "gpu/residue/transform/line_plan.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/residue/transform/costs.h"

enum { MAX_LAPS = 4, MAX_ROUNDS = 4 };

/* So few threads leave each quarter of a compute unit nothing to run while they wait. */
enum { FEW_THREADS = 128 };

/* A line may seem to lack this many registers, and yet not spill. */
enum { MODEL_ERROR = 16 };

/* A timed line's microseconds in the model's units. The model's own rate is nearer 11.5; this puts
 * what was measured ahead of what is guessed. */
static const double TIMED_COST = 9;

/* The best so far. */
struct choice {
    struct sweep_shape sweep;
    double cost;
};

static void consider(struct choice *choice, const struct sweep_shape *sweep, double cost)
{
    if (cost < choice->cost)
        *choice = (struct choice){*sweep, cost};
}

/* Floating-point operations a point, for a butterfly and its twiddles. */
static double operations(unsigned radix)
{
    double count = 4 - 4.0 / radix;
    for (unsigned prime = 2; radix > 1; prime++)
        for (; radix % prime == 0; radix /= prime)
            count += prime == 2 ? 2.25 : prime + 1.5;
    return count;
}

/* The points that a thread holds in a stage. */
static unsigned held_points(const struct sweep_shape *sweep, enum stage stage)
{
    return stage == CORE ? 2 * sweep->radix[stage] : sweep->radix[stage];
}

/* The registers that a thread is short of in a stage. */
static double lacking_registers(const struct room *room, const struct sweep_shape *sweep,
                                enum stage stage, bool rows)
{
    const struct family *family = room->device->family;
    double needed =
        1.375 * held_points(sweep, stage) * (double)slot_size(room->field, rows) / 4 + 40;
    if (stage != FIRST)
        needed += room_stowed_registers(room, sweep, rows);
    return fmax(0, needed * family_register_use(family) - room_registers(family, sweep));
}

/* Each quarter of a compute unit runs waves of its own, so it takes four to use them all. */
static double idleness(const struct room *room, const struct sweep_shape *sweep)
{
    const unsigned waves = howmany(sweep->threads, room->device->family->wave) * sweep->residents;
    return fmax(1, 4.0 / waves);
}

/* A stage's arithmetic, with what its idle threads and its lack of registers add. */
static double stage_cost(const struct room *room, const struct sweep_shape *sweep, enum stage stage,
                         bool rows)
{
    const unsigned radix = sweep->radix[stage];
    if (radix == 1)
        return 0;
    uint64_t butterflies = 2 * line_length(sweep) / held_points(sweep, stage);
    if (stage != FIRST)
        butterflies /= sweep->rounds;
    const double slots = (double)roundup(butterflies, sweep->threads) / (double)butterflies;
    const double lacking = lacking_registers(room, sweep, stage, rows);
    return (4 + operations(radix)) * pow(slots, 0.2) + 2 * lacking;
}

/* The cost a point of a sweep with its threads and residents set. The weights are fitted to timings
 * on an H100, to within about 4%. */
static double point_cost(const struct room *room, const struct sweep_shape *sweep, bool rows)
{
    /* Each lap, and each batch of the first stage, waits for its loads afresh. */
    const unsigned *radix = sweep->radix;
    const uint64_t laps = howmany(line_places(sweep) / sweep->rounds, sweep->threads);
    double cost = 6.0 * (double)(laps * sweep->rounds);
    if (radix[FIRST] < 4)
        cost += 4;
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        cost += stage_cost(room, sweep, stage, rows);

    /* Other groups and waves are what keep a compute unit busy while one waits for memory. */
    if (rows)
        cost *= 1.2 + 0.52 / sweep->residents;
    else
        cost *= 1 + 0.82 / sweep->residents;
    const double running = roundup(sweep->threads, 32) * sweep->residents;
    const double fullness = running / room_usual_threads(room);
    cost *= pow(1 / fullness, 0.08) * pow(fmax(1, 0.5 / fullness), 0.2);

    /* Only then does a barrier within each wave suffice before the core stage. */
    const unsigned before_core = radix[THIRD] > 1 ? radix[THIRD] : radix[SECOND];
    if (before_core != 2 * radix[CORE])
        cost *= 1.02;
    return cost * idleness(room, sweep);
}

/* Tries the radices with each number of rounds and of threads. */
static void consider_radices(struct choice *choice, const struct room *room,
                             struct sweep_shape sweep, bool rows)
{
    for (sweep.rounds = 1; sweep.rounds <= MAX_ROUNDS; sweep.rounds++) {
        if (!sweep_is_valid(&sweep, rows))
            continue;
        const double factor = room->field->costs->line_factor(&sweep, rows);
        const uint64_t places = line_places(&sweep) / sweep.rounds;
        for (unsigned laps = 1; laps <= MAX_LAPS && isfinite(factor); laps++) {
            sweep.threads = (unsigned)roundup(howmany(places, laps), room->device->family->wave);
            sweep.residents = room_residents(room, &sweep, rows);
            if (sweep.residents > 0)
                consider(choice, &sweep, factor * point_cost(room, &sweep, rows));
        }
    }
}

/* A timed line serves wherever it fits, though each halving of its residents costs about 15%. */
static void consider_timed_line(struct choice *choice, const struct room *room,
                                const struct timed_line *line, bool rows)
{
    struct sweep_shape sweep = line->sweep;
    const double microseconds = rows ? line->rows : line->columns;
    const struct family *family = room->device->family, *timed_on = family_of_gpu("sm_90");
    if (microseconds == 0 || sweep.threads > room->max_threads || sweep.threads % family->wave != 0)
        return;

    /* Another vendor's compiler wants more registers than it was timed with. */
    if (family_register_use(family) > 1) {
        const double wanted = family_register_use(family) * room_registers(timed_on, &sweep);
        if (wanted > family->registers)
            return;
        sweep.residents =
            MIN(sweep.residents, family->unit_registers / (unsigned)wanted / sweep.threads);
    }
    sweep.residents = MIN(sweep.residents, room_residents_by_memory(room, &sweep, rows));

    /* What a line spills stays in an H100's large L1, but not in a smaller one. */
    if (family->unit_local_kib < timed_on->unit_local_kib)
        while (sweep.residents > 0 && lacking_registers(room, &sweep, CORE, rows) > MODEL_ERROR)
            sweep.residents--;
    if (sweep.residents == 0 || idleness(room, &sweep) > 1)
        return;
    double sparseness = pow((double)line->sweep.residents / sweep.residents, 0.2);
    const uint64_t busy_threads = MIN(sweep.threads, line_places(&sweep) / sweep.rounds);
    if (busy_threads * sweep.residents <= FEW_THREADS)
        sparseness *= 1.4;
    consider(choice, &sweep, TIMED_COST * microseconds * sparseness);
}

static void consider_timed_lines(struct choice *choice, const struct room *room,
                                 const struct timed_line *line, uint64_t length, bool rows)
{
    for (; room->device->is_gpu && line->sweep.threads; line++)
        if (line_length(&line->sweep) == length)
            consider_timed_line(choice, room, line, rows);
}

/* Tries each way to share out what the core leaves of a line among the stages before it. */
static void consider_core(struct choice *choice, const struct room *room, unsigned places,
                          unsigned core, bool rows)
{
    for (unsigned first = 2; first <= MAX_LINE_RADIX; first++) {
        if (places % first != 0)
            continue;
        const unsigned middle = places / first;
        for (unsigned second = 2; second <= MAX_LINE_RADIX; second++)
            if (middle % second == 0 && middle / second <= MAX_LINE_RADIX)
                consider_radices(choice, room,
                                 (struct sweep_shape){{first, second, middle / second, core}},
                                 rows);
    }
}

/* In a finite field, only the columns may have an odd factor; see field.h. */
static bool has_roots(const struct field *field, uint64_t length, bool rows)
{
    const uint64_t odd_factor = length >> __builtin_ctzll(length);
    if (!field->odd_orders || odd_factor == 1)
        return true;
    return !rows && field->odd_orders % odd_factor == 0;
}

double line_plan(const struct room *room, uint64_t length, bool rows, struct sweep_shape *best)
{
    if (!has_roots(room->field, length, rows))
        return INFINITY;
    struct choice choice = {.cost = INFINITY};
    for (unsigned core = 16; core >= 3; core--)
        if (length % core == 0)
            consider_core(&choice, room, (unsigned)(length / core), core, rows);
    consider_timed_lines(&choice, room, room->field->costs->timed_lines, length, rows);
    if (room->for_batches && room->field->costs->batch_lines)
        consider_timed_lines(&choice, room, room->field->costs->batch_lines, length, rows);
    *best = choice.sweep;
    return choice.cost;
}
