#include "gpu/prp/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/store.h"

struct output {
    int fd;
    EVP_MD_CTX *md5;
};

static int put(struct output *out, const void *bytes, size_t size, struct error *err)
{
    EVP_DigestUpdate(out->md5, bytes, size);
    if (store_write_all(out->fd, bytes, size) < 0)
        return error_sys(err, errno, "write " DRAFT_FILE);
    return 0;
}

static int put_residue(struct output *out, const mpz_t value, uint64_t p, struct error *err)
{
    unsigned char *bytes = proof_encode(value, p);
    int rc = put(out, bytes, proof_residue_size(p), err);
    free(bytes);
    return rc;
}

static int put_proof(struct output *out, const struct proof_header *header, const mpz_t final,
                     struct vault *vault, struct error *err)
{
    char text[PROOF_HEADER_MAX];
    if (put(out, text, proof_format_header(header, text), err) < 0 ||
        put_residue(out, final, vault->exponent, err) < 0)
        return -1;

    mpz_t middle;
    mpz_init(middle);
    int rc = 0;
    for (unsigned i = 0; i < header->power && rc == 0; i++) {
        rc = vault_load(vault, VAULT_MIDDLE, i, middle, err);
        if (rc == 0)
            rc = put_residue(out, middle, vault->exponent, err);
    }
    mpz_clear(middle);
    if (rc == 0 && fsync(out->fd) < 0)
        return error_sys(err, errno, "write " DRAFT_FILE);
    return rc;
}

int draft_write(const struct proof_header *header, const mpz_t final, struct vault *vault,
                char md5[MD5_DIGITS + 1], struct error *err)
{
    int fd = store_open_file(vault->job_dir, DRAFT_FILE, O_WRONLY | O_TRUNC);
    if (fd < 0)
        return error_sys(err, errno, "create " DRAFT_FILE);
    struct output out = {fd, md5_start()};
    int rc = put_proof(&out, header, final, vault, err);
    md5_finish(out.md5, md5);
    close(fd);
    return rc;
}
