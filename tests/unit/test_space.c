/* How the disk is shared out among jobs. */
#include "tests/support/farm.h"

#include "daemon/jobs/space.h"

static void each_gpu_gets_its_share_for_a_proof(void **unused)
{
    struct job *job = farm_add(LONG_TEST);
    farm.disk.free = 2 * job_space(&job->line, 8) + 2;
    farm_dispatch();
    assert_int_equal(job->proof_power, 8);
    assert_int_equal(farm.queue.reserved, job_space(&job->line, 8));
    farm_restart();
    assert_int_equal(queue_find(&farm.queue, 1)->proof_power, 8);
    queue_drop(&farm.queue, queue_find(&farm.queue, 1), NULL, NULL);
    farm_wait_for_disk();
    assert_int_equal(farm.queue.reserved, 0);
}

static void an_assigned_test_waits_rather_than_make_a_weak_proof(void **unused)
{
    farm_use_one_gpu();
    struct job *assigned = farm_add("PRP=" AID ",1,2,136279841,-1"), *own = farm_add(LONG_TEST);
    farm.disk.free = job_space(&own->line, 4);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(assigned), -1);
    assert_int_equal(own->proof_power, 4);
}

static void a_job_without_room_is_passed_over_and_tried_again(void **unused)
{
    struct job *large = farm_add(LONG_TEST), *small = farm_add("127");
    farm.disk.free = 1 << 20;
    farm_dispatch();
    assert_int_equal(farm_gpu_of(small), 0);
    assert_true(farm.disk.ran_short);
    queue_drop(&farm.queue, small, NULL, NULL);
    farm_wait_for_disk();
    assert_true(scheduler_is_done(&farm.scheduler));

    farm.disk.free = 1000 * GIB;
    assert_false(scheduler_is_done(&farm.scheduler));
    farm_let_pass(61);
    farm_dispatch();
    assert_int_equal(farm_gpu_of(large), 0);
}

static void a_job_waits_for_the_space_of_one_that_is_ending(void **unused)
{
    farm_use_one_gpu();
    struct job *first = farm_add(LONG_TEST), *second = farm_add("PRP=1,2,136279879,-1");
    farm.disk.free = job_space(&second->line, 8);
    farm_dispatch();
    queue_drop(&farm.queue, first, NULL, NULL);
    scheduler_dispatch(&farm.scheduler);
    assert_int_equal(farm_gpu_of(second), -1);
    farm_wait_for_disk();
    farm_dispatch();
    assert_int_equal(second->proof_power, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FARM_TEST(each_gpu_gets_its_share_for_a_proof),
        FARM_TEST(an_assigned_test_waits_rather_than_make_a_weak_proof),
        FARM_TEST(a_job_without_room_is_passed_over_and_tried_again),
        FARM_TEST(a_job_waits_for_the_space_of_one_that_is_ending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
