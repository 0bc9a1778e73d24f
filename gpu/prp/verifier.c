/* The claim is A^(2^S) = B, at first with A = 3, S = p and B = x_p. A middle m = A^(2^(S/2)) splits
 * it into two claims of half the span, which a hash h folds into one: A^h m and m^h B. */
#include "gpu/prp/verifier.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "gpu/checked/power.h"

int verifier_open(struct verifier *verifier, int dir, const char *name, struct guard *guard,
                  double period, struct error *err)
{
    *verifier = (struct verifier){.fd = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    int code = errno;
    chain_init(&verifier->chain, guard, period);
    mpz_inits(verifier->a, verifier->b, NULL);
    if (verifier->fd < 0)
        return error_sys(err, code, "open %s", name);

    char text[PROOF_HEADER_MAX];
    struct stat status;
    ssize_t size = pread(verifier->fd, text, sizeof text, 0);
    if (size < 0 || fstat(verifier->fd, &status) < 0)
        return error_sys(err, errno, "read %s", name);
    int length = proof_parse_header(text, (size_t)size, &verifier->header, err);
    if (length < 0)
        return -1;
    verifier->header_size = (size_t)length;

    const struct proof_header *header = &verifier->header;
    uint64_t expected =
        verifier->header_size + (header->power + 1) * proof_residue_size(header->test.exponent);
    if ((uint64_t)status.st_size != expected)
        return error_set(err, ERROR_INPUT, "it has %jd bytes, but its header calls for %" PRIu64,
                         (intmax_t)status.st_size, expected);
    if (header->test.exponent == 2)
        return error_set(err, ERROR_INPUT, "M2 is the base 3 itself, so it has no proof");
    return 0;
}

void verifier_close(struct verifier *verifier)
{
    if (verifier->fd >= 0)
        close(verifier->fd);
    chain_clear(&verifier->chain);
    mpz_clears(verifier->a, verifier->b, NULL);
}

static int read_residue(const struct verifier *verifier, unsigned index, mpz_t value,
                        struct error *err)
{
    uint64_t p = verifier->header.test.exponent;
    size_t size = proof_residue_size(p);
    char *bytes = memory_new(size, 1);
    ssize_t got = pread(verifier->fd, bytes, size, (off_t)(verifier->header_size + index * size));
    int rc = 0;
    if (got != (ssize_t)size)
        rc = error_sys(err, got < 0 ? errno : EIO, "read the proof");
    else if (!proof_decode(value, bytes, p))
        rc = error_set(err, ERROR_INPUT, "its residue %u is zero or out of range", index + 1);
    free(bytes);
    return rc;
}

int verifier_read_final(const struct verifier *verifier, mpz_t final, struct error *err)
{
    return read_residue(verifier, 0, final, err);
}

static int fold(struct verifier *verifier, const mpz_t middle, struct error *err)
{
    struct guard *guard = verifier->chain.guard;
    mpz_ptr a = verifier->a, b = verifier->b;
    bool span_is_odd = proof_span(guard->exponent, verifier->hash.count - 1) % 2;
    mpz_t h, one;
    mpz_init_set_ui(h, proof_hash_add(&verifier->hash, middle, guard->exponent));
    mpz_init_set_ui(one, 1);

    /* Squaring B makes an odd span even. */
    int rc = 1;
    if (span_is_odd)
        rc = power_times(guard, b, b, one, b, err);
    const struct power halves[] = {{a, a, middle}, {b, middle, b}};
    if (rc > 0)
        rc = power_times_each(guard, halves, COUNT_OF(halves), h, err);
    mpz_clears(h, one, NULL);
    if (rc == 0)
        return error_set(err, ERROR_INPUT, "its residues multiply to zero");
    return rc < 0 ? -1 : 0;
}

static int take_next_residue(struct verifier *verifier, struct error *err)
{
    if (verifier->hash.count == 0) {
        mpz_set_ui(verifier->a, 3);
        if (verifier_read_final(verifier, verifier->b, err) < 0)
            return -1;
        proof_hash_add(&verifier->hash, verifier->b, verifier->header.test.exponent);
        return 0;
    }
    mpz_t middle;
    mpz_init(middle);
    int rc = read_residue(verifier, verifier->hash.count, middle, err);
    if (rc == 0)
        rc = fold(verifier, middle, err);
    mpz_clear(middle);
    return rc;
}

int verifier_advance(struct verifier *verifier, double seconds, struct error *err)
{
    struct chain *chain = &verifier->chain;
    unsigned power = verifier->header.power;
    if (verifier->hash.count <= power) {
        if (take_next_residue(verifier, err) < 0)
            return -1;
        if (verifier->hash.count <= power)
            return 0;
        uint64_t from = chain->verified.iteration;
        return chain_start(chain, from, from ? chain->verified.value : verifier->a, err);
    }
    int rc = chain_advance(chain, proof_span(verifier->header.test.exponent, power), seconds, err);
    if (rc > 0 && mpz_cmp(chain->verified.value, verifier->b) != 0)
        return error_set(err, ERROR_INPUT, "its residues do not satisfy the proof's equation");
    return rc;
}
