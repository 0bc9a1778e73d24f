/* owld verify: checks anyone's proof of a PRP test, and says what it proves. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/commands/commands.h"
#include "daemon/config/devices.h"
#include "gpu/prp/verdict.h"
#include "gpu/prp/verifier.h"
#include "protocol/control.h"

#define CHECK_SECONDS 60.0
#define REPORT_SECONDS 10.0

static const char usage[] =
    "Usage: owld verify FILE [OPTION]...\n\n"
    "Verifies a proof of a PRP test, made by any program, and says what it proves.\n"
    "The exit status is 0 only if the proof holds.";

static int run(struct verifier *verifier, struct error *err)
{
    const struct chain *chain = &verifier->chain;
    uint64_t span = proof_span(verifier->header.test.exponent, verifier->header.power);
    double reported = clock_seconds();
    int rc = 0;
    while ((rc = verifier_advance(verifier, 1, err)) == 0) {
        if (clock_seconds() < reported + REPORT_SECONDS || chain->iteration == 0)
            continue;
        reported = clock_seconds();
        double left = (double)(span - chain->iteration) * chain_seconds_each(chain);
        log_info("%" PRIu64 " of %" PRIu64 " squarings done, %s left", chain->iteration, span,
                 text_duration(left).chars);
    }
    return rc;
}

static int print_verdict(struct verifier *verifier, bool json, struct error *err)
{
    const struct workline *test = &verifier->header.test;
    struct verdict verdict = {0};
    mpz_t final;
    mpz_init(final);
    int rc = verifier_read_final(verifier, final, err);
    if (rc == 0)
        rc = verdict_reach(&verdict, test, final, verifier->chain.guard, err);
    mpz_clear(final);
    if (rc < 0)
        return -1;

    bool is_cofactor = *workline_known_factors(test);
    if (json)
        control_print(json_pack("{sb sI sb si ss so}", "holds", true, "exponent",
                                (json_int_t)test->exponent, "cofactor", is_cofactor, "power",
                                verifier->header.power, "status", verdict.is_prime ? "P" : "C",
                                "res64", json_sprintf("%016" PRIx64, verdict_res64(&verdict))));
    else
        printf("The proof holds: %sM%" PRIu64 " is %s (res64 %016" PRIx64 ", power %u).\n",
               is_cofactor ? "the cofactor of " : "", test->exponent,
               verdict.is_prime ? "a probable prime" : "composite", verdict_res64(&verdict),
               verifier->header.power);
    return 0;
}

/* A file that is read and found wanting is a failure, and no mistake of usage. */
static int refuse(const char *path, bool json, struct error *err)
{
    if (err->kind != ERROR_INPUT)
        return exit_status_for(err);
    if (json)
        control_print(json_pack("{sb so}", "holds", false, "reason", control_text(err->text)));
    log_error("%s is not a valid proof: %s", path, err->text);
    return EXIT_FAILED;
}

static int verify(struct verifier *verifier, const char *path, const char *device, bool json)
{
    struct error err;
    struct guard *guard = verifier->chain.guard;
    guard->exponent = verifier->header.test.exponent;
    guard->device = devices_open_first(device, &err);
    if (!guard->device || guard_open(guard, &err) < 0)
        return exit_status_for(&err);
    if (run(verifier, &err) < 0 || print_verdict(verifier, json, &err) < 0)
        return refuse(path, json, &err);
    return EXIT_DONE;
}

int command_verify(int argc, char **argv)
{
    const char *device = NULL;
    bool json = false;
    const struct option_spec options[] = {
        {"device", "SPEC", "the device's number, PCI address or UUID", &device},
        {"json", NULL, "print the outcome as a JSON object", .flag = &json},
        {0},
    };
    if (options_parse(argc, argv, usage, options) != 1)
        options_fail("verify takes one proof file");

    struct guard guard = {0};
    struct verifier verifier;
    struct error err;
    int status = EXIT_USAGE;
    if (verifier_open(&verifier, AT_FDCWD, argv[0], &guard, CHECK_SECONDS, &err) == 0)
        status = verify(&verifier, argv[0], device, json);
    else if (err.kind == ERROR_INPUT)
        status = refuse(argv[0], json, &err);
    else
        log_error("%s", err.text);
    verifier_close(&verifier);
    guard_close(&guard);
    if (guard.device)
        device_close(guard.device);
    return status;
}
