/* milestone_cost EXPONENT TESTS: what a milestone costs the first device, in squarings, when so
 * many PRP tests run at once; and what part of a test all its milestones take. It times the same
 * squarings with milestones and without. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/task.h"
#include "daemon/config/devices.h"
#include "gpu/checked/course.h"

enum { SPACING = 500, SPANS = 20, ROUNDS = 3 };

struct test {
    struct course course;
    struct chain chain;
    uint64_t spacing; /* of the present run's milestones; 0 for none */
    struct task *task;
};

static void must(int rc, const struct error *err)
{
    if (rc < 0)
        exit(exit_status_for(err));
}

static void run(void *data)
{
    struct test *test = data;
    struct chain *chain = &test->chain;
    const uint64_t end = chain->iteration + (uint64_t)SPACING * SPANS;
    struct error err;
    while (chain->iteration < end) {
        uint64_t pause = end, res64 = 0;
        if (test->spacing)
            pause = chain->iteration - chain->iteration % test->spacing + test->spacing;
        must(chain_run(chain, INT64_MAX, pause, 1, &err), &err);
        if (test->spacing && chain->iteration == pause)
            must(chain_peek_res64(chain, &res64, &err), &err);
    }
}

static double time_all(struct test *tests, size_t count, uint64_t spacing)
{
    const double began = clock_seconds();
    for (size_t i = 0; i < count; i++) {
        tests[i].spacing = spacing;
        tests[i].task = task_start(run, &tests[i]);
    }
    for (size_t i = 0; i < count; i++)
        task_join(tests[i].task);
    return clock_seconds() - began;
}

static void open_test(struct test *test, const struct work_setup *setup)
{
    struct error err;
    struct work_setup own = *setup;
    own.device = device_open_channel(setup->device, &err);
    must(own.device ? 0 : -1, &err);
    course_init(&test->course, &own, own.line.exponent);
    chain_init(&test->chain, &test->course.guard, course_period(&test->course));
    mpz_set_ui(test->chain.verified.value, 3);
    must(course_open_milestones(&test->course, &err), &err);
    must(guard_open(&test->course.guard, &err), &err);
    must(chain_start(&test->chain, 0, test->chain.verified.value, &err), &err);
}

static void measure(struct test *tests, size_t count)
{
    time_all(tests, count, SPACING); /* which builds the kernels */
    double without = 0, with = 0;
    for (int round = 0; round < ROUNDS; round++) {
        without += time_all(tests, count, 0);
        with += time_all(tests, count, SPACING);
    }
    const struct course *course = &tests[0].course;
    const uint64_t p = course->guard.exponent;
    const double cost = (with / without - 1) * SPACING;
    unsigned planned = 0;
    for (uint64_t k = 0; (k = milestones_next(&course->milestones, k)) < p;)
        planned++;
    printf("M%" PRIu64 ", %zu at once, %.2f us a squaring: a milestone costs %.0f (%u are allowed "
           "for), and all %u take %.4f%%\n",
           p, count, 1e6 * without / (double)(count * SPACING * SPANS * ROUNDS), cost,
           milestones_cost(&course->setup), planned, 100 * planned * cost / (double)p);
}

int main(int argc, char **argv)
{
    struct error err;
    struct work_setup setup = {.settings = {.checkpoint_seconds = 600, .tuning = WORK_NEVER_TUNES},
                               .dir = -1};
    if (argc != 3 || workline_parse(argv[1], &setup.line, &err) != 1)
        options_fail("give a prime exponent and a number of tests");
    const size_t count = (size_t)options_number("tests", argv[2], 1, 64, true);
    setup.settings.shares_card = count > 1;
    setup.device = devices_open_first(NULL, &err);
    if (!setup.device)
        return exit_status_for(&err);

    struct test *tests = memory_new(count, sizeof *tests);
    for (size_t i = 0; i < count; i++)
        open_test(&tests[i], &setup);
    measure(tests, count);
    for (size_t i = 0; i < count; i++) {
        chain_clear(&tests[i].chain);
        course_close(&tests[i].course);
        device_close(tests[i].course.setup.device);
    }
    free(tests);
    device_close(setup.device);
    return EXIT_DONE;
}
