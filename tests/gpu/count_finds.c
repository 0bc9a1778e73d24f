/* Runs an ECM line to its end, and prints each curve that brings out one factor, whichever others
 * do. tests/gpu/predict_finds.gp says which should. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/commands/trial.h"
#include "daemon/config/devices.h"
#include "gpu/ecm/harvest.h"

static mpz_t factor;
static uint64_t first_sigma; /* 0 for a random one */

__typeof__(family_draw) __real_family_draw;
int __wrap_family_draw(struct sigmas *sigmas, size_t count, struct error *err)
{
    if (!first_sigma)
        return __real_family_draw(sigmas, count, err);
    *sigmas = (struct sigmas){CURVE_ATKIN_MORAIN, first_sigma, count};
    first_sigma += count;
    return 0;
}

/* It finds nothing, so the job goes on. */
void __wrap_harvest_run(void *data)
{
    const struct harvest *harvest = data;
    const size_t count = harvest->sigmas.count;
    gmp_printf("crop %" PRIu64 " %zu %Zd\n", harvest->sigmas.first, count,
               harvest->values[HARVEST_COVERED * count]);
    for (size_t i = 0; i < count; i++) {
        if (mpz_divisible_p(harvest->values[HARVEST_Z * count + i], factor))
            printf("find %" PRIu64 " 1\n", harvest->sigmas.first + i);
        else if (mpz_divisible_p(harvest->values[HARVEST_PRODUCT * count + i], factor))
            printf("find %" PRIu64 " 2\n", harvest->sigmas.first + i);
    }
}

static int run(const char *line, struct error *err)
{
    struct work_setup setup = {.dir = -1, .settings.checkpoint_seconds = 600};
    if (workline_parse(line, &setup.line, err) != 1)
        return -1;
    setup.device = devices_open_first(NULL, err);
    if (!setup.device)
        return -1;
    struct trial trial;
    const int rc = trial_run(&setup, &trial, err);
    if (rc == 0)
        printf("%s; %u errors, %.1f s\n", trial.progress.detail, trial.errors, trial.run_seconds);
    device_close(setup.device);
    return rc;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4 || mpz_init_set_str(factor, argv[2], 10) < 0) {
        fputs("Usage: count_finds LINE FACTOR [FIRST_SIGMA]\n"
              "Prints \"crop SIGMA CURVES B2\" and \"find SIGMA STAGE\".\n",
              stderr);
        return 2;
    }
    if (argc == 4)
        first_sigma = strtoull(argv[3], NULL, 10);
    struct error err = {.text = "that is no work line"};
    if (run(argv[1], &err) == 0)
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 1;
}
