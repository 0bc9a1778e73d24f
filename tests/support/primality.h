/* primality.h: runs PRP, LL and CERT jobs for the unit tests, as a worker would. */
#pragma once

#include "gpu/work.h"
#include "tests/support/support.h"

struct rig {
    struct work_setup setup;
    struct work *job; /* NULL while it is closed */
    struct error err;
    bool is_benchmark;
    struct work_sample sample;
};

/* A job in a new folder, on GMP, with no proof and a checkpoint an hour. Change its setup to taste;
 * it opens when it is first advanced. */
PRINTF_LIKE(1) struct rig rig_new(const char *format, ...);

/* A benchmark of so many squarings, with no folder. The keyword is "PRP" or "Test". */
struct rig rig_new_benchmark(const char *keyword, uint64_t p, uint64_t iterations);

void rig_open(struct rig *rig);
enum work_state rig_step(struct rig *rig);
struct work_progress rig_progress(struct rig *rig);

/* Advances until the job has come at least so far. */
void rig_run_to(struct rig *rig, uint64_t iteration);

/* Closes the job: at once, like a crash, or after a checkpoint. */
void rig_kill(struct rig *rig);
void rig_stop(struct rig *rig);

/* Runs the job to its end and closes it. The folder stays open until rig_free. */
struct result rig_finish(struct rig *rig);
void rig_free(struct rig *rig);

/* Runs a benchmark to its end and closes it. */
struct work_progress rig_finish_benchmark(struct rig *rig);

/* rig_finish and rig_free. */
struct result rig_result(struct rig *rig);

/* Changes one byte in the middle of a file of the job's. */
PRINTF_LIKE(2) void rig_damage(const struct rig *rig, const char *format, ...);

bool rig_has_file(const struct rig *rig, const char *name);

/* x_k = 3^(2^k) and the Lucas-Lehmer s_k, mod 2^p - 1, by plain GMP. */
void reference_x(mpz_t x, uint64_t p, uint64_t k);
void reference_s(mpz_t s, uint64_t p, uint64_t k);

bool runs_on(const struct work_progress *progress, enum transform_choice transform);
