/* The queue, the scheduler and the disk policy, with a real state directory, a simulated clock, and
 * workers that only take turns. */
#include "tests/support/support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/cards/blame.h"
#include "daemon/jobs/consequences.h"
#include "daemon/jobs/load.h"
#include "daemon/jobs/space.h"
#include "daemon/schedule/forecast.h"
#include "daemon/schedule/leaving.h"

#define AID "0123456789ABCDEF0123456789ABCDEF"
#define LONG_TEST "PRP=1,2,136279841,-1"
#define OTHER_LONG_TEST "PRP=1,2,82589933,-1"

static const uint64_t gib = UINT64_C(1) << 30;

static struct farm {
    struct config config;
    struct loop loop;
    struct notices notices;
    struct hooks hooks;
    struct events events;
    struct queue queue;
    struct disk disk;
    struct cards cards;
    struct source source;
    struct scheduler scheduler;
} farm;

static bool disk_refuses;

void __wrap_worker_give(struct worker *worker, struct turn *turn)
{
}

bool __wrap_worker_withdraw(struct worker *worker, struct turn *turn)
{
    if (turn->job->begun)
        return false;
    free(turn);
    return true;
}

void __wrap_worker_recall(struct worker *worker, struct turn *turn)
{
    turn->recalled = true;
}

int __real_state_apply(const struct state *state, struct job_change *change, struct error *err);

int __wrap_state_apply(const struct state *state, struct job_change *change, struct error *err)
{
    if (disk_refuses)
        return error_sys(err, ENOSPC, "write");
    return __real_state_apply(state, change, err);
}

static void stop_job(void *data, struct job *job)
{
    if (!job->runner)
        return;
    free(job->turn);
    cards_release(&farm.cards, job);
}

static bool is_settled(const struct source *source)
{
    return true;
}

static void wait_for_disk(void)
{
    while (farm.loop.offloaded)
        uv_run(&farm.loop.uv, UV_RUN_ONCE);
}

static void let_pass(double seconds)
{
    farm.loop.passed_at += seconds;
}

static void open_queue(struct state *state)
{
    struct error err;
    farm.queue = (struct queue){&farm.loop, &farm.config, state, &farm.events, stop_job};
    queue_init(&farm.queue);
    farm.queue.on_news = consequences_draw;
    assert_ok(queue_load(&farm.queue, &err) == 0, &err);
    queue_fill_outbox(&farm.queue);
    wait_for_disk();
}

static void forget_all(struct job_list *jobs)
{
    while (!TAILQ_EMPTY(jobs))
        queue_forget(&farm.queue, TAILQ_FIRST(jobs));
}

static void close_queue(void)
{
    wait_for_disk();
    forget_all(&farm.queue.waiting);
    forget_all(&farm.queue.outbox);
    free(farm.queue.backlog.ids);
}

static void restart(void)
{
    close_queue();
    open_queue(farm.queue.state);
}

static int set_up(void **unused)
{
    struct error err;
    const char *path = NULL;
    close(test_directory(&path));
    memset(&farm, 0, sizeof farm);
    disk_refuses = false;
    log_set_level(LOG_CRIT);
    assert_ok(config_parse(&farm.config, "test", "disk_keep_free = 0", &err) == 0, &err);
    assert_ok(loop_open(&farm.loop, &err) == 0, &err);
    struct state *state = state_open(path, &err);
    assert_ok(state, &err);
    notices_open(&farm.notices, &farm.loop, state->notices);
    farm.hooks = (struct hooks){&farm.loop, &farm.config, "test"};
    farm.events = (struct events){&farm.notices, &farm.hooks, state->path};
    open_queue(state);

    farm.disk = (struct disk){&farm.loop, &farm.config, &farm.queue, &farm.events};
    farm.disk.free = 1000 * gib;
    farm.disk.measured = true;
    farm.cards = (struct cards){&farm.loop, &farm.config, &farm.queue, &farm.disk, &farm.events};
    farm.cards.count = 2;
    for (unsigned i = 0; i < farm.cards.count; i++)
        farm.cards.gpus[i] = (struct gpu){{.number = i}, .state = GPU_READY};
    cards_configure(&farm.cards);
    farm.source.is_settled = is_settled;
    farm.scheduler = (struct scheduler){&farm.cards, &farm.source};
    return 0;
}

static int tear_down(void **unused)
{
    close_queue();
    struct state *state = farm.queue.state;
    json_decref(farm.notices.shown);
    state_close(state);
    uv_close((uv_handle_t *)&farm.loop.wake, NULL);
    uv_close((uv_handle_t *)&farm.loop.timer, NULL);
    uv_run(&farm.loop.uv, UV_RUN_DEFAULT);
    return uv_loop_close(&farm.loop.uv);
}

static struct workline line_of(const char *text)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse(text, &line, &err) == 1, &err);
    return line;
}

static struct job *add(const char *text)
{
    const struct workline line = line_of(text);
    struct job *job = job_new(&line);
    queue_add(&farm.queue, &job, 1, NULL, NULL);
    wait_for_disk();
    return job;
}

/* Once to choose the jobs, and again to hand them over when their folders have moved. */
static void dispatch(void)
{
    scheduler_dispatch(&farm.scheduler);
    wait_for_disk();
    scheduler_dispatch(&farm.scheduler);
    wait_for_disk();
    for (struct gpu *gpu = farm.cards.gpus; gpu < farm.cards.gpus + farm.cards.count; gpu++)
        if (gpu->job_count)
            gpu->jobs[0]->begun = true;
}

static int gpu_of(const struct job *job)
{
    return job->runner ? (int)job->runner->device.number : -1;
}

static void use_one_gpu(void)
{
    farm.cards.count = 1;
    cards_configure(&farm.cards);
}

static void find(struct job *job, struct result result, bool is_final)
{
    if (job_take_finding(job, result_to_json(&result, &job->line, "tawny", NULL, 1), is_final))
        queue_save_findings(&farm.queue, job);
    wait_for_disk();
}

static void fail_on_gpu(struct job *job, enum error_kind kind, int code)
{
    struct gpu *gpu = job->runner;
    stop_job(NULL, job);
    blame_job(&farm.cards, gpu, job, &(struct error){kind, code, "it failed"});
}

static const struct result factor_of_2699 = {WORK_PM1, .factors = "5399", .b1 = 100};
static const struct result no_factor = {WORK_PM1, .b1 = 100};

/* ---- The queue ---- */

static void a_number_knows_its_jobs_through_a_restart(void **unused)
{
    add("2699");
    add("127");
    add("Test=2699");
    restart();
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
    const struct workline wide = line_of("Factor=2699,60,70"), part = line_of("Factor=2699,62,63");
    struct job *job = job_new(&wide);
    queue_add(&farm.queue, &job, 1, NULL, NULL);
    assert_true(queue_is_adding(&farm.queue, 2699));
    assert_int_equal(queue_check(&farm.queue, &part, &err), -1);
    wait_for_disk();
    assert_false(queue_is_adding(&farm.queue, 2699));
    queue_drop(&farm.queue, job, NULL, NULL);
    assert_int_equal(queue_check(&farm.queue, &part, &err), 0);
}

static void a_finding_is_told_once_and_outlives_a_restart_and_its_job(void **unused)
{
    struct job *job = add("Pminus1=1,2,2699,-1,100,1000");
    queue_move(&farm.queue, job, TRAY_RUNNING);
    find(job, factor_of_2699, false);
    restart();
    job = queue_find(&farm.queue, 1);
    find(job, factor_of_2699, false);
    queue_drop(&farm.queue, job, NULL, NULL);
    restart();
    assert_int_equal(farm.events.factors_found, 1);
    assert_int_equal(json_array_size(TAILQ_FIRST(&farm.queue.outbox)->results), 1);
}

static void a_finding_that_the_disk_refuses_is_told_once_it_is_stored(void **unused)
{
    struct job *job = add("Pminus1=1,2,2699,-1,100,1000");
    disk_refuses = true;
    find(job, factor_of_2699, false);
    queue_drop(&farm.queue, job, NULL, NULL);
    wait_for_disk();
    assert_int_equal(farm.events.factors_found + farm.queue.outbox_count, 0);
    disk_refuses = false;
    queue_retry(&farm.queue);
    wait_for_disk();
    assert_int_equal(farm.events.factors_found, 1);
    assert_int_equal(farm.queue.outbox_count, 1);
}

static void a_factor_gives_back_an_assigned_test_and_spares_a_cert(void **unused)
{
    struct job *test = add("PRP=" AID ",1,2,2699,-1"), *cert = add("Cert=" AID ",1,2,2699,-1,9");
    add("Test=2699");
    find(add("Pminus1=1,2,2699,-1,100,1000"), factor_of_2699, false);
    assert_ptr_equal(test->list, &farm.queue.outbox);
    assert_null(test->results);
    assert_true(job_is_waiting(cert));
    assert_null(queue_find(&farm.queue, 3));
}

static void a_fruitless_pm1_goes_ahead_once_whatever_happens(void **unused)
{
    struct job *job = add("PRP=" AID ",1,2,2699,-1,60,1");
    disk_refuses = true;
    find(job, no_factor, true);
    assert_true(queue_is_adding(&farm.queue, 2699));
    disk_refuses = false;
    queue_retry(&farm.queue);
    wait_for_disk();
    assert_int_equal(TAILQ_FIRST(&farm.queue.outbox)->origin, 1);

    /* As if a crash had come before the job's own record was saved. */
    json_array_clear(job->findings.final);
    job->forwarded = 0;
    queue_save(&farm.queue, job, NULL, NULL);
    restart();
    job = queue_find(&farm.queue, 1);
    find(job, no_factor, true);
    assert_int_equal(farm.queue.outbox_count, 1);
    queue_give_back(&farm.queue, job, NULL, NULL);
    assert_null(job->results);
}

/* ---- The scheduler ---- */

static void no_gpu_hoards_while_another_is_idle(void **unused)
{
    struct job *first = add("521"), *second = add("607"), *third = add("1279");
    dispatch();
    assert_int_equal(gpu_of(first), 0);
    assert_int_equal(gpu_of(second), 1);
    assert_non_null(third->turn);
}

static void a_job_goes_to_the_gpu_that_it_was_fetched_for(void **unused)
{
    struct job *first = add(LONG_TEST), *second = add(OTHER_LONG_TEST);
    first->gpu = 1;
    dispatch();
    assert_int_equal(gpu_of(first), 1);
    assert_int_equal(gpu_of(second), 0);
}

static void a_cert_interrupts_a_test(void **unused)
{
    use_one_gpu();
    struct job *test = add(LONG_TEST);
    dispatch();
    struct job *cert = add("Cert=" AID ",1,2,2699,-1,9");
    dispatch();
    assert_true(test->turn->recalled);
    assert_non_null(cert->turn);
}

static void a_test_waits_for_a_short_search_for_its_factors_but_not_a_long_one(void **unused)
{
    struct job *search = add("Factor=136279841,60,61"), *test = add(LONG_TEST);
    dispatch();
    assert_int_equal(gpu_of(test), -1);
    search->progress = memory_new(1, sizeof *search->progress);
    search->progress->seconds_left = 3600;
    let_pass(2);
    dispatch();
    assert_int_equal(gpu_of(test), 1);
}

static void a_held_job_stops_and_does_not_keep_the_daemon(void **unused)
{
    struct job *job = add(LONG_TEST);
    dispatch();
    queue_hold(&farm.queue, job, "taken", NULL, NULL);
    restart();
    let_pass(1e6);
    dispatch();
    job = queue_find(&farm.queue, 1);
    assert_int_equal(gpu_of(job), -1);
    assert_true(scheduler_is_done(&farm.scheduler));
    queue_hold(&farm.queue, job, NULL, NULL, NULL);
    dispatch();
    assert_int_equal(gpu_of(job), 0);
}

static void a_failing_job_rests_then_parks_and_is_forgiven_in_a_day(void **unused)
{
    use_one_gpu();
    struct job *job = add(LONG_TEST);
    dispatch();
    fail_on_gpu(job, ERROR_MEMORY, 0);
    let_pass(50);
    dispatch();
    assert_int_equal(gpu_of(job), -1);
    let_pass(11);
    dispatch();
    fail_on_gpu(job, ERROR_DEVICE, 0);
    let_pass(86000);
    assert_true(cards_is_parked(&farm.cards, job));
    let_pass(401);
    dispatch();
    assert_int_equal(gpu_of(job), 0);
}

static void a_disk_without_permission_parks_no_job(void **unused)
{
    struct job *job = add(LONG_TEST);
    for (int i = 0; i < 5; i++) {
        dispatch();
        fail_on_gpu(job, ERROR_SYSTEM, EACCES);
        assert_false(disk_takes_work(&farm.disk));
        assert_false(cards_is_parked(&farm.cards, job));
        let_pass(61);
        disk_update(&farm.disk);
        wait_for_disk();
        farm.disk.free = 1000 * gib;
    }
}

static void finish_times_add_up_on_each_gpu(void **unused)
{
    struct job *first = add(LONG_TEST), *second = add(OTHER_LONG_TEST), *third = add("57885161");
    double busy[DEVICES_MAX];
    forecast_queue(&farm.cards, busy);
    assert_true(busy[0] == first->seconds_to_finish);
    double alone = gpu_estimate(&farm.cards.gpus[1], &third->line);
    assert_true(third->seconds_to_finish == second->seconds_to_finish + alone);
}

static void leaving_gives_back_only_assignments_that_have_not_begun(void **unused)
{
    use_one_gpu();
    struct job *begun = add("PRP=" AID ",1,2,136279841,-1"), *own = add("127");
    struct job *waiting = add("PRP=" AID ",1,2,82589933,-1");
    dispatch();
    farm.scheduler.leaving = true;
    leaving_update(&farm.scheduler);
    wait_for_disk();
    assert_true(job_is_waiting(begun) && job_is_waiting(own));
    assert_false(scheduler_wants_work(&farm.scheduler) || farm.scheduler.has_left);

    queue_drop(&farm.queue, waiting, NULL, NULL);
    queue_drop(&farm.queue, begun, NULL, NULL);
    let_pass(1);
    leaving_update(&farm.scheduler);
    assert_true(farm.scheduler.has_left);
}

/* ---- Company ---- */

/* Each card becomes a GPU that knows of two convoys: four seats near 1M, and two near 2M. */
static void allow_company(void)
{
    for (struct gpu *gpu = farm.cards.gpus; gpu < farm.cards.gpus + farm.cards.count; gpu++) {
        gpu->device.info = (struct device_info){.is_gpu = true, .memory = 16 * gib};
        seatings_learn(&gpu->seatings, &(struct seating){57344, 900000, 1100000, 4, gib / 2});
        seatings_learn(&gpu->seatings, &(struct seating){114688, 1900000, 2100000, 2, gib / 2});
    }
}

/* Tests of the primes from `least` on. */
static void add_tests(struct job **jobs, size_t count, unsigned long least)
{
    mpz_t p;
    mpz_init_set_ui(p, least - 1);
    for (size_t i = 0; i < count; i++) {
        mpz_nextprime(p, p);
        jobs[i] = add(text_printf("%lu", mpz_get_ui(p)).chars);
    }
    mpz_clear(p);
}

static size_t count_on(int gpu, struct job *const *jobs, size_t count)
{
    size_t on_it = 0;
    for (size_t i = 0; i < count; i++)
        on_it += gpu_of(jobs[i]) == gpu;
    return on_it;
}

static void end(struct job *job)
{
    queue_drop(&farm.queue, job, NULL, NULL);
    wait_for_disk();
    dispatch();
}

static void each_convoy_takes_as_many_as_it_has_seats(void **unused)
{
    struct job *small[6], *large[3];
    use_one_gpu();
    allow_company();
    add_tests(small, 1, 1000000);
    add_tests(large, 3, 2000000);
    add_tests(small + 1, 5, 1001000);
    dispatch();
    assert_int_equal(count_on(0, small, 4), 4);
    assert_int_equal(count_on(0, large, 2), 2);
    assert_int_equal(farm.cards.gpus[0].job_count, 6);
    assert_true(small[3]->turn->setup.settings.shares_card);
    end(large[0]);
    assert_int_equal(gpu_of(large[2]), 0);
    assert_int_equal(gpu_of(small[4]), -1);
}

static void a_test_with_none_of_its_size_runs_alone_until_one_comes(void **unused)
{
    use_one_gpu();
    allow_company();
    struct job *first = add(LONG_TEST);
    add("1000003");
    dispatch();
    assert_int_equal(first->turn->purpose, TURN_ALONE);
    first->progress = memory_new(1, sizeof *first->progress);
    first->progress->seconds_left = 3600;
    dispatch();
    assert_false(first->turn->recalled);
    add("136279879");
    dispatch();
    assert_true(first->turn->recalled);

    stop_job(NULL, first);
    dispatch();
    assert_int_equal(first->turn->purpose, TURN_FOR_SEATING);
    assert_int_equal(farm.cards.gpus[0].job_count, 1);
}

static void a_small_test_goes_in_convoy_even_by_itself(void **unused)
{
    allow_company();
    seatings_learn(&farm.cards.gpus[1].seatings, &(struct seating){163840, 2900000, 3100000, 16});
    struct job *few_seats = add("2000003"), *many_seats = add("3000017");
    dispatch();
    assert_int_equal(few_seats->turn->purpose, TURN_ALONE);
    assert_int_equal(many_seats->turn->purpose, TURN_IN_COMPANY);
}

static void a_job_that_needs_the_card_is_passed_only_for_a_while(void **unused)
{
    struct job *ahead, *behind[6];
    use_one_gpu();
    allow_company();
    add_tests(&ahead, 1, 1000000);
    struct job *alone = add("Test=1000033");
    add_tests(behind, 6, 1001000);
    dispatch();
    assert_int_equal(count_on(0, behind, 6), 3);
    end(ahead);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(count_on(0, behind + 3, 3) + count_on(0, &alone, 1), 0);
        end(behind[i]);
    }
    assert_int_equal(gpu_of(alone), 0);
}

static void nothing_passes_a_job_that_was_put_first(void **unused)
{
    struct job *jobs[5];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 5, 1000000);
    dispatch();
    for (size_t i = 0; i < 4; i++)
        jobs[i]->begun = true;
    queue_set_rank(&farm.queue, add("Test=1000033"), 1);
    end(jobs[0]);
    assert_int_equal(gpu_of(jobs[4]), -1);
}

static void two_gpus_share_a_short_queue(void **unused)
{
    struct job *jobs[4];
    allow_company();
    add_tests(jobs, 4, 1000000);
    dispatch();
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
    dispatch();
    run_long(jobs, 4);
    farm.cards.gpus[1].state = GPU_READY;
    dispatch();
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(jobs[i]->turn->recalled, i >= 2);
        if (i >= 2)
            stop_job(NULL, jobs[i]);
    }
    dispatch();
    assert_int_equal(count_on(1, jobs, 4), 2);
}

static void a_lower_setting_thins_a_company_and_its_last_job_goes_on_alone(void **unused)
{
    struct job *jobs[3];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 3, 1000000);
    dispatch();
    run_long(jobs, 3);
    farm.config.gpu.tests_at_once = 1;
    dispatch();
    assert_true(!jobs[0]->turn->recalled && jobs[1]->turn->recalled && jobs[2]->turn->recalled);
    stop_job(NULL, jobs[1]);
    stop_job(NULL, jobs[2]);
    dispatch();
    assert_true(jobs[0]->turn->recalled);
    stop_job(NULL, jobs[0]);
    dispatch();
    assert_int_equal(jobs[0]->turn->purpose, TURN_ALONE);
}

static void a_test_runs_alone_if_no_other_could_really_join_it(void **unused)
{
    struct job *jobs[2];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 2, 2000000);
    farm.disk.free = space_wanted(&farm.disk, jobs[1]) + 1;
    dispatch();
    assert_int_equal(jobs[0]->turn->purpose, TURN_ALONE);

    stop_job(NULL, jobs[0]);
    farm.disk.free = 1000 * gib;
    farm.config.job_budget = 1;
    farm.scheduler.budget.cards = &farm.cards;
    dispatch();
    run_long(jobs, 1);
    dispatch();
    assert_true(jobs[0]->turn->purpose == TURN_ALONE && !jobs[0]->turn->recalled);
}

static void nothing_is_tuned_near_the_end_of_a_time_budget(void **unused)
{
    struct job *job;
    use_one_gpu();
    add_tests(&job, 1, 2000000);
    farm.scheduler.budget = (struct budget){&farm.cards, clock_seconds()};
    farm.config.time_budget = 3600;
    dispatch();
    assert_int_equal(job->turn->setup.settings.tuning, WORK_TUNES_IF_LONG);

    stop_job(NULL, job);
    farm.config.time_budget = 200;
    dispatch();
    assert_int_equal(job->turn->setup.settings.tuning, WORK_NEVER_TUNES);
}

static void a_company_keeps_within_the_disk_the_memory_and_the_budget(void **unused)
{
    struct job *jobs[4];
    struct gpu *gpu = &farm.cards.gpus[0];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 4, 1000000);
    farm.disk.free = 2 * space_wanted(&farm.disk, jobs[3]) + 1;
    dispatch();
    assert_int_equal(gpu->job_count, 2);
    assert_int_equal(jobs[1]->proof_power, jobs[0]->proof_power);

    farm.disk.free = 1000 * gib;
    gpu->device.info.memory = 6 * gib;
    let_pass(2);
    dispatch();
    assert_int_equal(gpu->job_count, 3);

    gpu->device.info.memory = 16 * gib;
    speeds_learn(&gpu->speeds, &jobs[0]->line, SPEED_IN_COMPANY, 1000);
    farm.scheduler.budget = (struct budget){&farm.cards, clock_seconds()};
    for (size_t fitting = 3; fitting <= 4; fitting++) {
        farm.config.time_budget = 1000 * (double)fitting + 800;
        let_pass(2);
        dispatch();
        assert_int_equal(gpu->job_count, fitting);
    }
}

static void memory_that_runs_out_shrinks_the_company_and_parks_no_job(void **unused)
{
    struct job *jobs[4];
    struct gpu *gpu = &farm.cards.gpus[0];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 4, 1000000);
    dispatch();
    stop_job(NULL, jobs[3]);
    const struct turn turn = {.purpose = TURN_IN_COMPANY, .err.kind = ERROR_MEMORY};
    assert_true(blame_company(&farm.cards, gpu, &turn));
    dispatch();
    assert_int_equal(gpu->job_count, 3);
    let_pass(3601);
    dispatch();
    assert_int_equal(gpu->job_count, 4);
}

static void a_job_in_company_ends_by_its_share_of_the_card(void **unused)
{
    struct job *jobs[3];
    use_one_gpu();
    allow_company();
    add_tests(jobs, 3, 2000000);
    dispatch();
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

/* ---- The disk ---- */

static void each_gpu_gets_its_share_for_a_proof(void **unused)
{
    struct job *job = add(LONG_TEST);
    farm.disk.free = 2 * job_space(&job->line, 8) + 2;
    dispatch();
    assert_int_equal(job->proof_power, 8);
    assert_int_equal(farm.queue.reserved, job_space(&job->line, 8));
    restart();
    assert_int_equal(queue_find(&farm.queue, 1)->proof_power, 8);
    queue_drop(&farm.queue, queue_find(&farm.queue, 1), NULL, NULL);
    wait_for_disk();
    assert_int_equal(farm.queue.reserved, 0);
}

static void an_assigned_test_waits_rather_than_make_a_weak_proof(void **unused)
{
    use_one_gpu();
    struct job *assigned = add("PRP=" AID ",1,2,136279841,-1"), *own = add(LONG_TEST);
    farm.disk.free = job_space(&own->line, 4);
    dispatch();
    assert_int_equal(gpu_of(assigned), -1);
    assert_int_equal(own->proof_power, 4);
}

static void a_job_without_room_is_passed_over_and_tried_again(void **unused)
{
    struct job *large = add(LONG_TEST), *small = add("127");
    farm.disk.free = 1 << 20;
    dispatch();
    assert_int_equal(gpu_of(small), 0);
    assert_true(farm.disk.ran_short);
    queue_drop(&farm.queue, small, NULL, NULL);
    wait_for_disk();
    assert_true(scheduler_is_done(&farm.scheduler));

    farm.disk.free = 1000 * gib;
    assert_false(scheduler_is_done(&farm.scheduler));
    let_pass(61);
    dispatch();
    assert_int_equal(gpu_of(large), 0);
}

static void a_job_waits_for_the_space_of_one_that_is_ending(void **unused)
{
    use_one_gpu();
    struct job *first = add(LONG_TEST), *second = add("PRP=1,2,136279879,-1");
    farm.disk.free = job_space(&second->line, 8);
    dispatch();
    queue_drop(&farm.queue, first, NULL, NULL);
    scheduler_dispatch(&farm.scheduler);
    assert_int_equal(gpu_of(second), -1);
    wait_for_disk();
    dispatch();
    assert_int_equal(second->proof_power, 8);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_number_knows_its_jobs_through_a_restart),
        TEST(work_that_is_being_added_covers_a_line),
        TEST(a_finding_is_told_once_and_outlives_a_restart_and_its_job),
        TEST(a_finding_that_the_disk_refuses_is_told_once_it_is_stored),
        TEST(a_factor_gives_back_an_assigned_test_and_spares_a_cert),
        TEST(a_fruitless_pm1_goes_ahead_once_whatever_happens),
        TEST(no_gpu_hoards_while_another_is_idle),
        TEST(a_job_goes_to_the_gpu_that_it_was_fetched_for),
        TEST(a_cert_interrupts_a_test),
        TEST(a_test_waits_for_a_short_search_for_its_factors_but_not_a_long_one),
        TEST(a_held_job_stops_and_does_not_keep_the_daemon),
        TEST(a_failing_job_rests_then_parks_and_is_forgiven_in_a_day),
        TEST(a_disk_without_permission_parks_no_job),
        TEST(finish_times_add_up_on_each_gpu),
        TEST(leaving_gives_back_only_assignments_that_have_not_begun),
        TEST(each_convoy_takes_as_many_as_it_has_seats),
        TEST(a_test_with_none_of_its_size_runs_alone_until_one_comes),
        TEST(a_small_test_goes_in_convoy_even_by_itself),
        TEST(a_job_that_needs_the_card_is_passed_only_for_a_while),
        TEST(nothing_passes_a_job_that_was_put_first),
        TEST(two_gpus_share_a_short_queue),
        TEST(a_gpu_that_comes_back_gets_half_of_a_company),
        TEST(a_lower_setting_thins_a_company_and_its_last_job_goes_on_alone),
        TEST(a_test_runs_alone_if_no_other_could_really_join_it),
        TEST(nothing_is_tuned_near_the_end_of_a_time_budget),
        TEST(a_company_keeps_within_the_disk_the_memory_and_the_budget),
        TEST(memory_that_runs_out_shrinks_the_company_and_parks_no_job),
        TEST(a_job_in_company_ends_by_its_share_of_the_card),
        TEST(each_gpu_gets_its_share_for_a_proof),
        TEST(an_assigned_test_waits_rather_than_make_a_weak_proof),
        TEST(a_job_without_room_is_passed_over_and_tried_again),
        TEST(a_job_waits_for_the_space_of_one_that_is_ending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
