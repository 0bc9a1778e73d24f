#include "tests/support/primality.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "gpu/residue/transform/shape.h"

struct rig rig_new(const char *format, ...)
{
    char text[WORKLINE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    log_set_level(LOG_ERR);
    struct rig rig = {.setup = {.settings.checkpoint_seconds = 3600}};
    assert_ok(workline_parse(text, &rig.setup.line, &rig.err) == 1, &rig.err);
    assert_ok(work_kind_for(&rig.setup.line, &rig.err), &rig.err);
    rig.setup.dir = test_directory(NULL);
    return rig;
}

struct rig rig_new_benchmark(const char *keyword, uint64_t p, uint64_t iterations)
{
    struct rig rig = rig_new("%s=%" PRIu64, keyword, p);
    rig_free(&rig);
    rig.setup.dir = -1;
    rig.setup.settings.tuning = WORK_NEVER_TUNES;
    rig.is_benchmark = true;
    rig.sample.iterations = iterations;
    return rig;
}

void rig_open(struct rig *rig)
{
    if (!rig->job)
        assert_ok(rig->job = work_open(&rig->setup, &rig->err), &rig->err);
}

enum work_state rig_step(struct rig *rig)
{
    rig_open(rig);
    if (rig->is_benchmark)
        return work_sample(rig->job, &rig->sample, &rig->err);
    enum work_state state = work_advance(rig->job, &rig->err);
    if (state == WORK_WAITING)
        clock_sleep(0.0005);
    return state;
}

struct work_progress rig_progress(struct rig *rig)
{
    struct work_progress progress;
    rig_open(rig);
    work_progress(rig->job, &progress);
    return progress;
}

void rig_run_to(struct rig *rig, uint64_t iteration)
{
    while (rig_progress(rig).iteration < iteration)
        assert_ok(rig_step(rig) != WORK_FAILED, &rig->err);
}

void rig_kill(struct rig *rig)
{
    work_close(rig->job);
    rig->job = NULL;
}

void rig_stop(struct rig *rig)
{
    assert_ok(work_checkpoint(rig->job, &rig->err) == 0, &rig->err);
    rig_kill(rig);
}

static void run_to_end(struct rig *rig)
{
    for (enum work_state state; (state = rig_step(rig)) != WORK_DONE;)
        assert_ok(state != WORK_FAILED, &rig->err);
}

struct work_progress rig_finish_benchmark(struct rig *rig)
{
    run_to_end(rig);
    struct work_progress progress = rig_progress(rig);
    rig_kill(rig);
    assert_int_equal(progress.res64_iteration, progress.iteration);
    assert_true(progress.us_per_iteration > 0);
    return progress;
}

struct result rig_finish(struct rig *rig)
{
    run_to_end(rig);
    struct work_finding findings[WORK_MAX_RESULTS];
    assert_int_equal(work_findings(rig->job, findings), 1);
    assert_true(findings[0].is_final);
    rig_kill(rig);
    return findings[0].result;
}

void rig_free(struct rig *rig)
{
    rig_kill(rig);
    close(rig->setup.dir);
}

struct result rig_result(struct rig *rig)
{
    struct result result = rig_finish(rig);
    rig_free(rig);
    return result;
}

void rig_damage(const struct rig *rig, const char *format, ...)
{
    char name[NAME_MAX], byte = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    int fd = openat(rig->setup.dir, name, O_RDWR);
    assert_true(fd >= 0);
    off_t middle = lseek(fd, 0, SEEK_END) / 2;
    assert_int_equal(pread(fd, &byte, 1, middle), 1);
    byte ^= 1;
    assert_int_equal(pwrite(fd, &byte, 1, middle), 1);
    close(fd);
}

bool rig_has_file(const struct rig *rig, const char *name)
{
    return faccessat(rig->setup.dir, name, F_OK, 0) == 0;
}

static void iterate(mpz_t x, unsigned start, unsigned subtrahend, uint64_t p, uint64_t k)
{
    mpz_t m;
    mpz_init(m);
    mpz_ui_pow_ui(m, 2, p);
    mpz_sub_ui(m, m, 1);
    for (mpz_set_ui(x, start); k > 0; k--) {
        mpz_mul(x, x, x);
        mpz_sub_ui(x, x, subtrahend);
        mpz_mod(x, x, m);
    }
    mpz_clear(m);
}

void reference_x(mpz_t x, uint64_t p, uint64_t k)
{
    iterate(x, 3, 0, p, k);
}

void reference_s(mpz_t s, uint64_t p, uint64_t k)
{
    iterate(s, 4, 2, p, k);
}

bool runs_on(const struct work_progress *progress, enum transform_choice transform)
{
    struct shape shape;
    return shape_parse(progress->shape, &shape) && shape.field->choice == transform;
}
