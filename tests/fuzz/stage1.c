#include "protocol/stage1_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct stage1_file file = {0};
    mpz_init(file.y);
    stage1_read_gpuowl(&file, (const char *)data, size, &err);
    stage1_read_prime95(&file, (const char *)data, size, &err);

    /* A longer exponent would only make it compute a huge N. */
    char *line = fuzz_text(data, size);
    bool is_small = true;
    for (const char *c = line; (c = strchr(c, '^')); c++)
        is_small &= strspn(c + 1, "0123456789()+- \t\n\v\f\r") < 9;
    if (is_small && stage1_read_ecm(&file, line, &err) == 0)
        require(file.b1 > 0 && mpz_sizeinbase(file.y, 2) <= file.exponent);
    free(line);
    mpz_clear(file.y);
    return 0;
}
