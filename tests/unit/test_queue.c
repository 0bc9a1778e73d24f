/* What the queue keeps of jobs and findings, through restarts and a disk that refuses. */
#include "tests/support/farm.h"

#include <string.h>

static void find(struct job *job, struct result result, bool is_final)
{
    if (job_take_finding(job, result_to_json(&result, &job->line, "tawny", NULL, 1), is_final))
        queue_save_findings(&farm.queue, job);
    farm_wait_for_disk();
}

static const struct result factor_of_2699 = {WORK_PM1, .factors = "5399", .b1 = 100};
static const struct result no_factor = {WORK_PM1, .b1 = 100};

static void a_number_knows_its_jobs_through_a_restart(void **unused)
{
    farm_add("2699");
    farm_add("127");
    farm_add("Test=2699");
    farm_restart();
    struct job *first = queue_first_of_number(&farm.queue, 2699);
    assert_int_equal(first->id, 1);
    assert_int_equal(queue_next_of_number(first)->id, 3);
    assert_null(queue_next_of_number(queue_next_of_number(first)));
    queue_drop(&farm.queue, queue_find(&farm.queue, 2), NULL, NULL);
    assert_null(queue_first_of_number(&farm.queue, 127));
}

static void work_that_is_being_added_covers_a_line(void **unused)
{
    struct error err;
    const struct workline wide = farm_line("Factor=2699,60,70"),
                          part = farm_line("Factor=2699,62,63");
    struct job *job = job_new(&wide);
    queue_add(&farm.queue, &job, 1, NULL, NULL);
    assert_true(queue_is_adding(&farm.queue, 2699));
    assert_int_equal(queue_check(&farm.queue, &part, &err), -1);
    farm_wait_for_disk();
    assert_false(queue_is_adding(&farm.queue, 2699));
    queue_drop(&farm.queue, job, NULL, NULL);
    assert_int_equal(queue_check(&farm.queue, &part, &err), 0);
}

static void a_finding_is_told_once_and_outlives_a_restart_and_its_job(void **unused)
{
    struct job *job = farm_add("Pminus1=1,2,2699,-1,100,1000");
    queue_move(&farm.queue, job, TRAY_RUNNING);
    find(job, factor_of_2699, false);
    farm_restart();
    job = queue_find(&farm.queue, 1);
    find(job, factor_of_2699, false);
    queue_drop(&farm.queue, job, NULL, NULL);
    farm_restart();
    assert_int_equal(farm.events.factors_found, 1);
    assert_int_equal(json_array_size(TAILQ_FIRST(&farm.queue.outbox)->results), 1);
}

static void a_finding_that_the_disk_refuses_is_told_once_it_is_stored(void **unused)
{
    struct job *job = farm_add("Pminus1=1,2,2699,-1,100,1000");
    farm.disk_refuses = true;
    find(job, factor_of_2699, false);
    queue_drop(&farm.queue, job, NULL, NULL);
    farm_wait_for_disk();
    assert_int_equal(farm.events.factors_found + farm.queue.outbox_count, 0);
    farm.disk_refuses = false;
    queue_retry(&farm.queue);
    farm_wait_for_disk();
    assert_int_equal(farm.events.factors_found, 1);
    assert_int_equal(farm.queue.outbox_count, 1);
}

static void a_factor_gives_back_an_assigned_test_and_spares_a_cert(void **unused)
{
    struct job *test = farm_add("PRP=" AID ",1,2,2699,-1"),
               *cert = farm_add("Cert=" AID ",1,2,2699,-1,9");
    farm_add("Test=2699");
    find(farm_add("Pminus1=1,2,2699,-1,100,1000"), factor_of_2699, false);
    assert_ptr_equal(test->list, &farm.queue.outbox);
    assert_null(test->results);
    assert_true(job_is_waiting(cert));
    assert_null(queue_find(&farm.queue, 3));
}

static void a_fruitless_pm1_goes_ahead_once_whatever_happens(void **unused)
{
    struct job *job = farm_add("PRP=" AID ",1,2,2699,-1,60,1");
    farm.disk_refuses = true;
    find(job, no_factor, true);
    assert_true(queue_is_adding(&farm.queue, 2699));
    farm.disk_refuses = false;
    queue_retry(&farm.queue);
    farm_wait_for_disk();
    assert_int_equal(TAILQ_FIRST(&farm.queue.outbox)->origin, 1);

    /* As if a crash had come before the job's own record was saved. */
    json_array_clear(job->findings.final);
    job->forwarded = 0;
    queue_save(&farm.queue, job, NULL, NULL);
    farm_restart();
    job = queue_find(&farm.queue, 1);
    find(job, no_factor, true);
    assert_int_equal(farm.queue.outbox_count, 1);
    queue_give_back(&farm.queue, job, NULL, NULL);
    assert_null(job->results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_number_knows_its_jobs_through_a_restart),
        FARM_TEST(work_that_is_being_added_covers_a_line),
        FARM_TEST(a_finding_is_told_once_and_outlives_a_restart_and_its_job),
        FARM_TEST(a_finding_that_the_disk_refuses_is_told_once_it_is_stored),
        FARM_TEST(a_factor_gives_back_an_assigned_test_and_spares_a_cert),
        FARM_TEST(a_fruitless_pm1_goes_ahead_once_whatever_happens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
