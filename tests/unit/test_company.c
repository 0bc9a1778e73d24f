/* Which jobs share a GPU. */
#include "tests/support/farm.h"

#include <errno.h>

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/cards/blame.h"
#include "daemon/jobs/space.h"
#include "daemon/schedule/forecast.h"

/* Each card becomes a GPU that knows of two convoys: four seats near 1M, and two near 2M. */
static void allow_company(void)
{
    for (struct gpu *gpu = farm.cards.gpus; gpu < farm.cards.gpus + farm.cards.count; gpu++) {
        gpu->device.info = (struct device_info){.is_gpu = true, .memory = 16 * GIB};
        seatings_learn(&gpu->seatings, &(struct seating){57344, 900000, 1100000, 4, GIB / 2});
        seatings_learn(&gpu->seatings, &(struct seating){114688, 1900000, 2100000, 2, GIB / 2});
    }
}

/* Tests of the primes from `least` on. */
static void add_tests(struct job **jobs, size_t count, unsigned long least)
{
    mpz_t p;
    mpz_init_set_ui(p, least - 1);
    for (size_t i = 0; i < count; i++) {
        mpz_nextprime(p, p);
        jobs[i] = farm_add(text_printf("%lu", mpz_get_ui(p)).chars);
    }
    mpz_clear(p);
}

static size_t count_on(int gpu, struct job *const *jobs, size_t count)
{
    size_t on_it = 0;
    for (size_t i = 0; i < count; i++)
        on_it += farm_gpu_of(jobs[i]) == gpu;
    return on_it;
}

static void end(struct job *job)
{
    queue_drop(&farm.queue, job, NULL, NULL);
    farm_wait_for_disk();
    farm_dispatch();
}

static void each_convoy_takes_as_many_as_it_has_seats(void **unused)
{
    struct job *small[6], *large[3];
    farm_use_one_gpu();
    allow_company();
    add_tests(small, 1, 1000000);
    add_tests(large, 3, 2000000);
    add_tests(small + 1, 5, 1001000);
    farm_dispatch();
    assert_int_equal(count_on(0, small, 4), 4);
    assert_int_equal(count_on(0, large, 2), 2);
    assert_int_equal(farm.cards.gpus[0].job_count, 6);
    assert_true(small[3]->turn->setup.settings.shares_card);
    end(large[0]);
    assert_int_equal(farm_gpu_of(large[2]), 0);
    assert_int_equal(farm_gpu_of(small[4]), -1);
}

static void a_short_queue_of_many_lengths_runs_all_at_once(void **unused)
{
    enum { LENGTHS = 8, EACH = 2 };
    struct job *jobs[LENGTHS * EACH];
    farm_use_one_gpu();
    allow_company();
    for (uint64_t i = 0; i < LENGTHS; i++) {
        const uint64_t least = 1200000 + 50000 * i;
        seatings_learn(&farm.cards.gpus[0].seatings,
                       &(struct seating){65536 + i, least, least + 49999, 64, GIB / 64});
        add_tests(jobs + EACH * i, EACH, least);
    }
    farm_dispatch();
    assert_int_equal(count_on(0, jobs, COUNT_OF(jobs)), COUNT_OF(jobs));
}

static void a_test_with_none_of_its_size_runs_alone_until_one_comes(void **unused)
{
    farm_use_one_gpu();
    allow_company();
    struct job *first = farm_add(LONG_TEST);
    farm_add("1000003");
    farm_dispatch();
    assert_int_equal(first->turn->purpose, TURN_ALONE);
    first->progress = memory_new(1, sizeof *first->progress);
    first->progress->seconds_left = 3600;
    farm_dispatch();
    assert_false(first->turn->recalled);
    farm_add("136279879");
    farm_dispatch();
    assert_true(first->turn->recalled);

    farm_stop_job(first);
    farm_dispatch();
    assert_int_equal(first->turn->purpose, TURN_FOR_SEATING);
    assert_int_equal(farm.cards.gpus[0].job_count, 1);
}

static void a_small_test_goes_in_convoy_even_by_itself(void **unused)
{
    allow_company();
    seatings_learn(&farm.cards.gpus[1].seatings, &(struct seating){163840, 2900000, 3100000, 16});
    struct job *few_seats = farm_add("2000003"), *many_seats = farm_add("3000017");
    farm_dispatch();
    assert_int_equal(few_seats->turn->purpose, TURN_ALONE);
    assert_int_equal(many_seats->turn->purpose, TURN_IN_COMPANY);
}

static void a_job_that_needs_the_card_is_passed_only_for_a_while(void **unused)
{
    struct job *ahead, *behind[6];
    farm_use_one_gpu();
    allow_company();
    add_tests(&ahead, 1, 1000000);
    struct job *alone = farm_add("Test=1000033");
    add_tests(behind, 6, 1001000);
    farm_dispatch();
    assert_int_equal(count_on(0, behind, 6), 3);
    end(ahead);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(count_on(0, behind + 3, 3) + count_on(0, &alone, 1), 0);
        end(behind[i]);
    }
    assert_int_equal(farm_gpu_of(alone), 0);
}

static void nothing_passes_a_job_that_was_put_first(void **unused)
{
    struct job *jobs[5];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 5, 1000000);
    farm_dispatch();
    for (size_t i = 0; i < 4; i++)
        jobs[i]->begun = true;
    queue_set_rank(&farm.queue, farm_add("Test=1000033"), 1);
    end(jobs[0]);
    assert_int_equal(farm_gpu_of(jobs[4]), -1);
}

static void two_gpus_share_a_short_queue(void **unused)
{
    struct job *jobs[4];
    allow_company();
    add_tests(jobs, 4, 1000000);
    farm_dispatch();
    assert_int_equal(count_on(0, jobs, 4), 2);
    assert_int_equal(count_on(1, jobs, 4), 2);
}

static void run_long(struct job *const *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        jobs[i]->begun = true;
        jobs[i]->progress = memory_new(1, sizeof *jobs[i]->progress);
        jobs[i]->progress->seconds_left = 3600;
    }
}

static void a_gpu_that_comes_back_gets_half_of_a_company(void **unused)
{
    struct job *jobs[4];
    allow_company();
    farm.cards.gpus[1].state = GPU_PAUSED;
    add_tests(jobs, 4, 1000000);
    farm_dispatch();
    run_long(jobs, 4);
    farm.cards.gpus[1].state = GPU_READY;
    farm_dispatch();
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(jobs[i]->turn->recalled, i >= 2);
        if (i >= 2)
            farm_stop_job(jobs[i]);
    }
    farm_dispatch();
    assert_int_equal(count_on(1, jobs, 4), 2);
}

static void a_lower_setting_thins_a_company_and_its_last_job_goes_on_alone(void **unused)
{
    struct job *jobs[3];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 3, 1000000);
    farm_dispatch();
    run_long(jobs, 3);
    farm.config.gpu.tests_at_once = 1;
    farm_dispatch();
    assert_true(!jobs[0]->turn->recalled && jobs[1]->turn->recalled && jobs[2]->turn->recalled);
    farm_stop_job(jobs[1]);
    farm_stop_job(jobs[2]);
    farm_dispatch();
    assert_true(jobs[0]->turn->recalled);
    farm_stop_job(jobs[0]);
    farm_dispatch();
    assert_int_equal(jobs[0]->turn->purpose, TURN_ALONE);
}

static void a_test_runs_alone_if_no_other_could_really_join_it(void **unused)
{
    struct job *jobs[2];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 2, 2000000);
    farm.disk.free = space_wanted(&farm.disk, jobs[1]) + 1;
    farm_dispatch();
    assert_int_equal(jobs[0]->turn->purpose, TURN_ALONE);

    farm_stop_job(jobs[0]);
    farm.disk.free = 1000 * GIB;
    farm.config.job_budget = 1;
    farm.scheduler.budget.cards = &farm.cards;
    farm_dispatch();
    run_long(jobs, 1);
    farm_dispatch();
    assert_true(jobs[0]->turn->purpose == TURN_ALONE && !jobs[0]->turn->recalled);
}

static void nothing_is_tuned_near_the_end_of_a_time_budget(void **unused)
{
    struct job *job;
    farm_use_one_gpu();
    add_tests(&job, 1, 2000000);
    farm.scheduler.budget = (struct budget){&farm.cards, clock_seconds()};
    farm.config.time_budget = 3600;
    farm_dispatch();
    assert_int_equal(job->turn->setup.settings.tuning, WORK_TUNES_IF_LONG);

    farm_stop_job(job);
    farm.config.time_budget = 200;
    farm_dispatch();
    assert_int_equal(job->turn->setup.settings.tuning, WORK_NEVER_TUNES);
}

static void a_company_keeps_within_the_disk_the_memory_and_the_budget(void **unused)
{
    struct job *jobs[4];
    struct gpu *gpu = &farm.cards.gpus[0];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 4, 1000000);
    farm.disk.free = 2 * space_wanted(&farm.disk, jobs[3]) + 1;
    farm_dispatch();
    assert_int_equal(gpu->job_count, 2);
    assert_int_equal(jobs[1]->proof_power, jobs[0]->proof_power);

    farm.disk.free = 1000 * GIB;
    gpu->device.info.memory = 6 * GIB;
    farm_let_pass(2);
    farm_dispatch();
    assert_int_equal(gpu->job_count, 3);

    gpu->device.info.memory = 16 * GIB;
    speeds_learn(&gpu->speeds, &jobs[0]->line, SPEED_IN_COMPANY, 1000);
    farm.scheduler.budget = (struct budget){&farm.cards, clock_seconds()};
    for (size_t fitting = 3; fitting <= 4; fitting++) {
        farm.config.time_budget = 1000 * (double)fitting + 800;
        farm_let_pass(2);
        farm_dispatch();
        assert_int_equal(gpu->job_count, fitting);
    }
}

static void memory_that_runs_out_shrinks_the_company_and_parks_no_job(void **unused)
{
    struct job *jobs[4];
    struct gpu *gpu = &farm.cards.gpus[0];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 4, 1000000);
    farm_dispatch();
    farm_stop_job(jobs[3]);
    const struct turn turn = {.purpose = TURN_IN_COMPANY, .err.kind = ERROR_MEMORY};
    assert_true(blame_company(&farm.cards, gpu, &turn));
    farm_dispatch();
    assert_int_equal(gpu->job_count, 3);
    farm_let_pass(3601);
    farm_dispatch();
    assert_int_equal(gpu->job_count, 4);
}

static void a_job_in_company_ends_by_its_share_of_the_card(void **unused)
{
    struct job *jobs[3];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, 3, 2000000);
    farm_dispatch();
    speeds_learn(&farm.cards.gpus[0].speeds, &jobs[2]->line, SPEED_IN_COMPANY, 100);
    for (size_t i = 0; i < 2; i++) {
        jobs[i]->begun = true;
        jobs[i]->share = 0.5;
        jobs[i]->progress = memory_new(1, sizeof *jobs[i]->progress);
        jobs[i]->progress->seconds_left = i == 0 ? 10 : 80;
    }
    double busy[DEVICES_MAX];
    forecast_queue(&farm.cards, busy);
    assert_float_equal(jobs[0]->seconds_to_finish, 20, 0.01);
    assert_float_equal(jobs[1]->seconds_to_finish, 160, 0.01);
    assert_float_equal(busy[0], 190, 0.01);
    end(jobs[2]);
    forecast_queue(&farm.cards, busy);
    assert_float_equal(jobs[1]->seconds_to_finish, 90, 0.01);
}

static void a_job_that_has_just_been_seated_does_not_wait_for_the_whole_queue(void **unused)
{
    struct job *jobs[20];
    farm_use_one_gpu();
    allow_company();
    add_tests(jobs, COUNT_OF(jobs), 2000000);
    farm_dispatch();
    speeds_learn(&farm.cards.gpus[0].speeds, &jobs[1]->line, SPEED_IN_COMPANY, 100);
    double busy[DEVICES_MAX];
    forecast_queue(&farm.cards, busy);
    assert_float_equal(jobs[1]->seconds_to_finish, 200, 0.1);

    seatings_learn(&farm.cards.gpus[0].seatings,
                   &(struct seating){7 << 20, 130000000, 140000000, 1});
    struct job *cert = farm_add("Cert=" AID ",1,2,136279841,-1,500000");
    farm_dispatch();
    forecast_queue(&farm.cards, busy);
    const double standstill = gpu_seconds_left(cert->runner, cert);
    assert_true(standstill > 100);
    assert_float_equal(jobs[1]->seconds_to_finish, 200 + standstill, 0.1);
}

/* A check-in may use a forecast that is a second old, and must not take its guess for a promise. */
static void a_finish_time_is_measured_only_from_the_next_forecast_on(void **unused)
{
    struct job *job = farm_add(LONG_TEST);
    farm_dispatch();
    double busy[DEVICES_MAX];
    forecast_queue(&farm.cards, busy);
    speeds_learn(&job->runner->speeds, &job->line, SPEED_ALONE, 1e6);
    assert_false(job->is_measured);
    forecast_queue(&farm.cards, busy);
    assert_true(job->is_measured);
    assert_float_equal(job->seconds_to_finish, 1e6, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(each_convoy_takes_as_many_as_it_has_seats),
        FARM_TEST(a_short_queue_of_many_lengths_runs_all_at_once),
        FARM_TEST(a_test_with_none_of_its_size_runs_alone_until_one_comes),
        FARM_TEST(a_small_test_goes_in_convoy_even_by_itself),
        FARM_TEST(a_job_that_needs_the_card_is_passed_only_for_a_while),
        FARM_TEST(nothing_passes_a_job_that_was_put_first),
        FARM_TEST(two_gpus_share_a_short_queue),
        FARM_TEST(a_gpu_that_comes_back_gets_half_of_a_company),
        FARM_TEST(a_lower_setting_thins_a_company_and_its_last_job_goes_on_alone),
        FARM_TEST(a_test_runs_alone_if_no_other_could_really_join_it),
        FARM_TEST(nothing_is_tuned_near_the_end_of_a_time_budget),
        FARM_TEST(a_company_keeps_within_the_disk_the_memory_and_the_budget),
        FARM_TEST(memory_that_runs_out_shrinks_the_company_and_parks_no_job),
        FARM_TEST(a_job_in_company_ends_by_its_share_of_the_card),
        FARM_TEST(a_job_that_has_just_been_seated_does_not_wait_for_the_whole_queue),
        FARM_TEST(a_finish_time_is_measured_only_from_the_next_forecast_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
