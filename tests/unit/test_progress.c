/* What each kind of work says of how far it has come, against where it goes on from. */
#include <math.h>

#include "base/log.h"
#include "gpu/checked/course.h"
#include "gpu/checked/pace.h"
#include "tests/support/primality.h"

/* Steps are short, and the same on any machine. */
double __wrap_course_step_seconds(const struct course *course)
{
    return 0;
}

uint64_t __wrap_pace_batch(const struct pace *pace, double seconds)
{
    return 50;
}

int __wrap_fsync(int fd)
{
    return 0;
}

/* Returns false once the job is done. */
static bool take_steps(struct rig *rig, unsigned count)
{
    enum work_state state = WORK_RUNNING;
    for (unsigned i = 0; i < count && state != WORK_DONE; i++) {
        state = rig_step(rig);
        assert_ok(state != WORK_FAILED, &rig->err);
    }
    return state != WORK_DONE;
}

/* Stops the line's job again and again. Returns the largest part of it that a stop has lost. */
static double most_lost_by_stops(const char *line)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.settings.proof_power = 3;
    double most = 0;
    for (unsigned steps = 1; take_steps(&rig, steps); steps += 1 + steps / 2) {
        assert_ok(work_checkpoint(rig.job, &rig.err) == 0, &rig.err);
        const struct work_progress stopped = rig_progress(&rig);
        rig_kill(&rig);
        const double saved = work_fraction_saved(&stopped), resumed = rig_progress(&rig).fraction;
        if (fabs(saved - resumed) > 0.005)
            fail_msg("%s was saved at %.3f, and resumed at %.3f", line, saved, resumed);
        most = fmax(most, stopped.fraction_in_hand);
    }
    rig_kill(&rig);
    rig_free(&rig);
    return most;
}

static void a_test_resumes_where_it_was_stopped(void **state)
{
    assert_true(most_lost_by_stops("PRP=1,2,4999,-1") == 0);
    assert_true(most_lost_by_stops("Test=4999") == 0);
}

static void factoring_resumes_at_what_it_says_is_saved(void **state)
{
    assert_true(most_lost_by_stops("ECM=1,2,1279,-1,300,300,1") > 0.01);
    most_lost_by_stops("ECM=1,2,1279,-1,1000,300000,2");
    most_lost_by_stops("Pminus1=1,2,1277,-1,3000,10000000");
    most_lost_by_stops("B1=1000,B2=1000000;PRP=1,2,1277,-1,60,1");
}

int main(void)
{
    log_set_level(LOG_ERR);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_test_resumes_where_it_was_stopped),
        cmocka_unit_test(factoring_resumes_at_what_it_says_is_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
