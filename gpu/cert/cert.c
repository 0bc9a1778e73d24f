/* CERT: squares a start value from the server, to certify another's proof, and reports a hash. */
#include "gpu/cert/cert.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/checked/course.h"
#include "protocol/proof.h"

struct cert {
    struct course course;
    struct chain chain;
};

static int read_start(const struct work_setup *setup, mpz_t start, struct error *err)
{
    /* Any value serves a job that has no folder, and so no result. */
    if (setup->dir < 0) {
        mpz_set_ui(start, 2 + setup->line.exponent % 2);
        return 0;
    }
    uint64_t p = setup->line.exponent;
    size_t size = 0, expected = proof_residue_size(p);
    char *bytes = store_read(setup->dir, WORK_CERT_START_FILE, expected, &size, err);
    if (!bytes && err->kind == ERROR_SYSTEM && err->code == ENOENT)
        return error_set(err, ERROR_INPUT, "a CERT needs its start value, which PrimeNet sends");
    if (!bytes)
        return -1;
    bool valid = size == expected && proof_decode(start, bytes, p);
    free(bytes);
    if (valid)
        return 0;
    return error_set(err, ERROR_DAMAGED, "the start value is no residue of the number");
}

static int restore(void *job, const struct snapshot *snapshot, struct error *err)
{
    struct cert *cert = job;
    return course_restore(&cert->course, snapshot, cert->course.setup.line.squarings,
                          &cert->chain.verified, err);
}

static struct snapshot *snapshot_of(const struct cert *cert)
{
    return course_snapshot(&cert->course, &cert->chain.verified);
}

static void cert_close(void *job)
{
    struct cert *cert = job;
    chain_clear(&cert->chain);
    course_close(&cert->course);
    free(cert);
}

static int start(struct cert *cert, struct error *err)
{
    struct mark *mark = &cert->chain.verified;
    int loaded = course_open(&cert->course, restore, cert, err);
    if (loaded < 0)
        return -1;
    if (!loaded && read_start(&cert->course.setup, mark->value, err) < 0)
        return -1;
    cert->chain.first_shift = cert->course.first_shift;
    return chain_start(&cert->chain, mark->iteration, mark->value, err);
}

static void *cert_open(const struct work_setup *setup, struct error *err)
{
    struct cert *cert = memory_new(1, sizeof *cert);
    course_init(&cert->course, setup, setup->line.squarings);
    chain_init(&cert->chain, &cert->course.guard, course_period(&cert->course));
    if (start(cert, err) < 0) {
        cert_close(cert);
        return NULL;
    }
    course_begin(&cert->course);
    return cert;
}

static int step(struct cert *cert, struct error *err)
{
    struct course *course = &cert->course;
    int rc =
        chain_advance(&cert->chain, course->setup.line.squarings, course_step_seconds(course), err);
    if (rc != 0 || !course_save_is_due(course))
        return rc;
    if (chain_check(&cert->chain, err) < 0)
        return -1;
    return course_save(course, snapshot_of(cert), err);
}

static enum work_state cert_advance(void *job, struct error *err)
{
    struct cert *cert = job;
    int rc = step(cert, err);
    struct error ignored;
    if (rc < 0 && err->kind == ERROR_DEVICE)
        course_save(&cert->course, snapshot_of(cert), &ignored); /* for the count of errors */
    return work_state_after(rc);
}

static enum work_state cert_sample(void *job, const struct work_sample *sample, struct error *err)
{
    struct cert *cert = job;
    uint64_t end = cert->course.setup.line.squarings;
    return work_state_after(course_sample_chain(&cert->course, sample, &cert->chain, end, err));
}

static int cert_checkpoint(void *job, struct error *err)
{
    struct cert *cert = job;
    if (chain_check(&cert->chain, err) < 0)
        return -1;
    return course_save_durably(&cert->course, snapshot_of(cert), err);
}

static void cert_progress(const void *job, struct work_progress *progress)
{
    const struct cert *cert = job;
    struct headway headway = {cert->chain.iteration, cert->course.setup.line.squarings,
                              &cert->chain.verified, chain_seconds_each(&cert->chain)};
    course_progress(&cert->course, &headway, progress);
}

static size_t cert_results(const void *job, struct result results[WORK_MAX_RESULTS])
{
    const struct cert *cert = job;
    if (cert->chain.verified.iteration < cert->course.setup.line.squarings)
        return 0;
    results[0] = course_result(&cert->course, cert->chain.iteration);
    proof_cert_hash(results[0].sha3_hash, cert->chain.verified.value, cert->course.guard.exponent);
    return 1;
}

static double cert_seconds(const struct workline *line)
{
    return work_squaring_seconds(line->exponent, (double)line->squarings);
}

const struct work_kind cert_kind = {
    .is_urgent = true,
    .can_share_card = true,
    .needs_start_value = true,
    .disk_residues = COURSE_DISK_RESIDUES,
    .most_assignments = COURSE_MOST_ASSIGNMENTS,
    .nominal_seconds = cert_seconds,
    .paced_as = WORK_CERT,
    .accepts = course_accepts,
    .open = cert_open,
    .advance = cert_advance,
    .sample = cert_sample,
    .checkpoint = cert_checkpoint,
    .progress = cert_progress,
    .results = cert_results,
    .close = cert_close,
};
