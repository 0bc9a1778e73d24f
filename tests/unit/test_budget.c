/* What a time budget fetches, and what it may give back. */
#include "tests/support/farm.h"

#include "base/clock.h"
#include "base/memory.h"

static void the_work_in_hand_needs_a_tenth_to_spare_too(void **unused)
{
    struct gpu *gpu = &farm.cards.gpus[0];
    gpu->last_fetched = farm_line("1000003");
    speeds_learn(&gpu->speeds, &gpu->last_fetched, SPEED_ALONE, 100);
    farm.config.time_budget = 3600; /* of which 3300 are for work */
    const struct budget budget = {&farm.cards, clock_seconds()};
    assert_int_equal(budget_limit_fetch(&budget, gpu, 2450, 100), 5);
    assert_int_equal(budget_limit_fetch(&budget, gpu, 2950, 100), 0);
}

static void curves_that_would_be_reported_are_not_at_stake(void **unused)
{
    struct job *job = farm_add("ECM=1,2,1277,-1,1000000,0,64");
    job->progress = memory_new(1, sizeof *job->progress);
    *job->progress = (struct work_progress){.fraction = 0.75, .seconds_left = 1000};
    assert_int_equal(cards_seconds_done(&farm.cards, job), 3000);
    job->progress->fraction_reportable = 44.0 / 64;
    assert_int_equal(cards_seconds_done(&farm.cards, job), 250);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(the_work_in_hand_needs_a_tenth_to_spare_too),
        FARM_TEST(curves_that_would_be_reported_are_not_at_stake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
