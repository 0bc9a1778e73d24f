/* Which GPU gets which job, and when. */
#include "tests/support/farm.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "daemon/cards/blame.h"
#include "daemon/schedule/forecast.h"
#include "daemon/schedule/leaving.h"

static void fail_on_gpu(struct job *job, enum error_kind kind, int code)
{
    struct gpu *gpu = job->runner;
    farm_stop_job(job);
    blame_job(&farm.cards, gpu, job, &(struct error){kind, code, "it failed"});
}

static void no_gpu_hoards_while_another_is_idle(void **unused)
{
    struct job *first = farm_add("521"), *second = farm_add("607"), *third = farm_add("1279");
    farm_dispatch();
    assert_int_equal(farm_gpu_of(first), 0);
    assert_int_equal(farm_gpu_of(second), 1);
    assert_non_null(third->turn);
}

static void a_job_goes_to_the_gpu_that_it_was_fetched_for(void **unused)
{
    struct job *first = farm_add(LONG_TEST), *second = farm_add(OTHER_LONG_TEST);
    first->gpu = 1;
    farm_dispatch();
    assert_int_equal(farm_gpu_of(first), 1);
    assert_int_equal(farm_gpu_of(second), 0);
}

static void a_cert_interrupts_a_test(void **unused)
{
    farm_use_one_gpu();
    struct job *test = farm_add(LONG_TEST);
    farm_dispatch();
    struct job *cert = farm_add("Cert=" AID ",1,2,2699,-1,9");
    farm_dispatch();
    assert_true(test->turn->recalled);
    assert_non_null(cert->turn);
}

static void a_test_waits_for_a_short_search_for_its_factors_but_not_a_long_one(void **unused)
{
    struct job *search = farm_add("Factor=136279841,60,61"), *test = farm_add(LONG_TEST);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(test), -1);
    search->progress = memory_new(1, sizeof *search->progress);
    search->progress->seconds_left = 3600;
    farm_let_pass(2);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(test), 1);
}

static void a_held_job_stops_and_does_not_keep_the_daemon(void **unused)
{
    struct job *job = farm_add(LONG_TEST);
    farm_dispatch();
    queue_hold(&farm.queue, job, "taken", NULL, NULL);
    farm_restart();
    farm_let_pass(1e6);
    farm_dispatch();
    job = queue_find(&farm.queue, 1);
    assert_int_equal(farm_gpu_of(job), -1);
    assert_true(scheduler_is_done(&farm.scheduler));
    queue_hold(&farm.queue, job, NULL, NULL, NULL);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(job), 0);
}

static void a_failing_job_rests_then_parks_and_is_forgiven_in_a_day(void **unused)
{
    farm_use_one_gpu();
    struct job *job = farm_add(LONG_TEST);
    farm_dispatch();
    fail_on_gpu(job, ERROR_MEMORY, 0);
    farm_let_pass(50);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(job), -1);
    farm_let_pass(11);
    farm_dispatch();
    fail_on_gpu(job, ERROR_DEVICE, 0);
    farm_let_pass(86000);
    assert_true(cards_is_parked(&farm.cards, job));
    farm_let_pass(401);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(job), 0);
}

static void a_disk_without_permission_parks_no_job(void **unused)
{
    struct job *job = farm_add(LONG_TEST);
    for (int i = 0; i < 5; i++) {
        farm_dispatch();
        fail_on_gpu(job, ERROR_SYSTEM, EACCES);
        assert_false(disk_takes_work(&farm.disk));
        assert_false(cards_is_parked(&farm.cards, job));
        farm_let_pass(61);
        disk_update(&farm.disk);
        farm_wait_for_disk();
        farm.disk.free = 1000 * GIB;
    }
}

static void finish_times_add_up_on_each_gpu(void **unused)
{
    struct job *first = farm_add(LONG_TEST), *second = farm_add(OTHER_LONG_TEST),
               *third = farm_add("57885161");
    double busy[DEVICES_MAX];
    forecast_queue(&farm.cards, busy);
    assert_true(busy[0] == first->seconds_to_finish);
    double alone = gpu_estimate(&farm.cards.gpus[1], &third->line);
    assert_true(third->seconds_to_finish == second->seconds_to_finish + alone);
}

static void leaving_gives_back_only_assignments_that_have_not_begun(void **unused)
{
    farm_use_one_gpu();
    struct job *begun = farm_add("PRP=" AID ",1,2,136279841,-1"), *own = farm_add("127");
    struct job *waiting = farm_add("PRP=" AID ",1,2,82589933,-1");
    farm_dispatch();
    farm.scheduler.leaving = true;
    leaving_update(&farm.scheduler);
    farm_wait_for_disk();
    assert_true(job_is_waiting(begun) && job_is_waiting(own));
    assert_false(scheduler_wants_work(&farm.scheduler) || farm.scheduler.has_left);

    queue_drop(&farm.queue, waiting, NULL, NULL);
    queue_drop(&farm.queue, begun, NULL, NULL);
    farm_let_pass(1);
    leaving_update(&farm.scheduler);
    assert_true(farm.scheduler.has_left);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(no_gpu_hoards_while_another_is_idle),
        FARM_TEST(a_job_goes_to_the_gpu_that_it_was_fetched_for),
        FARM_TEST(a_cert_interrupts_a_test),
        FARM_TEST(a_test_waits_for_a_short_search_for_its_factors_but_not_a_long_one),
        FARM_TEST(a_held_job_stops_and_does_not_keep_the_daemon),
        FARM_TEST(a_failing_job_rests_then_parks_and_is_forgiven_in_a_day),
        FARM_TEST(a_disk_without_permission_parks_no_job),
        FARM_TEST(finish_times_add_up_on_each_gpu),
        FARM_TEST(leaving_gives_back_only_assignments_that_have_not_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
