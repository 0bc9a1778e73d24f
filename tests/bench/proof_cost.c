/* proof_cost EXPONENT POWER FOLDER: times the storing of a proof's waypoints, its building and its
 * verifying, on the first device, without the hours of a test. A few stand-in residues, which are
 * read from FOLDER's disk each time, take the place of all waypoints, so the proof does not hold.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/options.h"
#include "daemon/config/devices.h"
#include "gpu/prp/prover.h"

enum { STAND_INS = 7 };

static uint64_t stand_ins[STAND_INS];

int __real_vault_load(struct vault *, enum vault_series, uint64_t, mpz_t, struct error *);
void __real_vault_prefetch(struct vault *, uint64_t);

int __wrap_vault_load(struct vault *vault, enum vault_series series, uint64_t number, mpz_t value,
                      struct error *err)
{
    uint64_t stored = series == VAULT_WAYPOINT ? stand_ins[number % STAND_INS] : number;
    return __real_vault_load(vault, series, stored, value, err);
}

void __wrap_vault_prefetch(struct vault *vault, uint64_t iteration)
{
    __real_vault_prefetch(vault, stand_ins[iteration % STAND_INS]);
}

static void report(const char *what, double seconds, double test_seconds)
{
    printf("%-10s %8.2f s, %.3f%% of the test\n", what, seconds, 100 * seconds / test_seconds);
    fflush(stdout);
}

/* Returns how long the device waits for each waypoint, or -1. */
static double time_storing(struct prover *prover, struct chain *chain, struct error *err)
{
    double waited = 0;
    for (size_t i = 0; i < STAND_INS; i++) {
        for (double until = clock_seconds() + 0.2; clock_seconds() < until;)
            if (chain_run(chain, INT64_MAX, INT64_MAX, 0.1, err) < 0)
                return -1;
        if (vault_flush(&prover->waypoints.vault, err) < 0)
            return -1;
        struct pace before = chain->pace;
        double began = clock_seconds();
        if (waypoints_store(&prover->waypoints, chain, err) < 0)
            return -1;
        waited += clock_seconds() - began;
        chain->pace = before;
        stand_ins[i] = chain->iteration;
    }
    return waited / STAND_INS;
}

static int measure(struct prover *prover, struct chain *chain, struct error *err)
{
    mpz_set_ui(chain->verified.value, 3);
    if (guard_open(chain->guard, err) < 0 || chain_start(chain, 0, chain->verified.value, err) < 0)
        return -1;
    double wait = time_storing(prover, chain, err);
    if (wait < 0 || chain_check(chain, err) < 0)
        return -1;
    double test_seconds = chain_seconds_each(chain) * (double)chain->guard->exponent;
    report("test", test_seconds, test_seconds);
    report("storing", wait * (1 << prover->waypoints.power), test_seconds);

    double began = clock_seconds();
    while (!prover->verifier)
        if (prover_advance(prover, chain->verified.value, err) < 0)
            return -1;
    report("building", clock_seconds() - began, test_seconds);

    began = clock_seconds();
    while (prover->verifier)
        if (prover_advance(prover, chain->verified.value, err) < 0)
            return -1;
    report("verifying", clock_seconds() - began, test_seconds);
    return prover_tidy(prover, err);
}

int main(int argc, char **argv)
{
    struct error err;
    struct work_setup setup = {.settings.checkpoint_seconds = 600};
    if (argc != 4 || workline_parse(argv[1], &setup.line, &err) != 1 ||
        (setup.dir = open(argv[3], O_RDONLY | O_DIRECTORY)) < 0)
        options_fail("give a prime exponent, a power and a folder");
    setup.settings.proof_power = options_number("power", argv[2], 1, PROOF_MAX_POWER, true);
    if (!(setup.device = devices_open_first(NULL, &err)))
        return exit_status_for(&err);

    struct course course;
    struct chain chain;
    struct prover prover;
    course_init(&course, &setup, setup.line.exponent);
    chain_init(&chain, &course.guard, course_period(&course));
    prover_init(&prover, &course, setup.settings.proof_power);
    int status = measure(&prover, &chain, &err) < 0 ? exit_status_for(&err) : EXIT_DONE;
    prover_clear(&prover);
    chain_clear(&chain);
    course_close(&course);
    device_close(setup.device);
    return status;
}
