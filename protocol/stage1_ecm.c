/* A line is fields of the form NAME=value; and its checksum is B1 N X mod a prime. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "protocol/divisor.h"
#include "protocol/stage1_file.h"

#define CHECKSUM_PRIME 4294967291u

enum { METHOD, B1, N, X, CHECKSUM, PROGRAM, FIELDS };

static const char *const names[FIELDS] = {"METHOD", "B1", "N", "X", "CHECKSUM", "PROGRAM"};

static int split_fields(char *line, char *values[FIELDS], struct error *err)
{
    static char absent[] = "";
    while (line) {
        char *value = strsep(&line, ";");
        const char *name = text_trim(strsep(&value, "="));
        for (size_t i = 0; value && i < FIELDS; i++) {
            if (strcasecmp(name, names[i]) != 0)
                continue;
            if (values[i])
                return error_set(err, ERROR_INPUT, "it has two %s fields; give each stage 1 a line",
                                 names[i]);
            values[i] = text_trim(value);
        }
    }
    for (size_t i = 0; i < FIELDS; i++)
        if (!values[i])
            values[i] = absent;
    if (strcasecmp(values[METHOD], "P-1") != 0)
        return error_set(err, ERROR_INPUT, "it is not a line of GMP-ECM's with METHOD=P-1");
    for (size_t i = 0; i < PROGRAM; i++)
        if (!*values[i])
            return error_set(err, ERROR_INPUT, "it has no %s field, and may be cut short",
                             names[i]);
    return 0;
}

static bool read_integer(mpz_t x, const char *text)
{
    return mpz_set_str(x, text, text_starts_with(text, "0x") ? 0 : 10) == 0 && mpz_sgn(x) > 0;
}

/* Of the forms 2^p-1, (2^p-1)/f/g and (2^p-1)/(f*g). The checksum shows that it was understood. */
static bool read_expression(char *text, uint64_t *exponent, mpz_t known)
{
    char *kept = text;
    for (const char *c = text; *c; c++)
        if (!strchr("() ", *c))
            *kept++ = *c;
    *kept = '\0';
    if (!text_starts_with(text, "2^"))
        return false;
    *exponent = strtoull(text + 2, &text, 10);
    if (*exponent > UINT32_MAX || !text_starts_with(text, "-1"))
        return false;
    text += 2;
    if (*text && *text++ != '/')
        return false;
    for (char *c = text; (c = strpbrk(c, "/*"));)
        *c = ',';
    if (!factors_hold(text, *exponent))
        return false;
    factors_product(known, text);
    return true;
}

/* n = (2^exponent - 1) / known. */
static bool read_modulus(char *text, uint64_t *exponent, mpz_t n, mpz_t known)
{
    mpz_set_ui(known, 1);
    if (read_integer(n, text)) {
        *exponent = mpz_sizeinbase(n, 2);
        return mpz_popcount(n) == *exponent;
    }
    if (!read_expression(text, exponent, known))
        return false;
    mpz_ui_pow_ui(n, 2, *exponent);
    mpz_sub_ui(n, n, 1);
    if (!mpz_divisible_p(n, known))
        return false;
    mpz_divexact(n, n, known);
    return true;
}

static uint64_t checksum(uint64_t b1, const mpz_t n, const mpz_t x)
{
    uint64_t sum = b1 % CHECKSUM_PRIME * mpz_fdiv_ui(n, CHECKSUM_PRIME) % CHECKSUM_PRIME;
    return sum * mpz_fdiv_ui(x, CHECKSUM_PRIME) % CHECKSUM_PRIME;
}

/* Keeps y mod n, and makes it 1 mod `known`, as if stage 1 had found those factors. */
static void lift(mpz_t y, const mpz_t n, const mpz_t known)
{
    mpz_t inverse, steps;
    mpz_inits(inverse, steps, NULL);
    if (mpz_invert(inverse, n, known)) {
        mpz_ui_sub(steps, 1, y);
        mpz_mul(steps, steps, inverse);
        mpz_mod(steps, steps, known);
        mpz_addmul(y, steps, n);
    }
    mpz_clears(inverse, steps, NULL);
}

static int read_values(struct stage1_file *file, char *values[FIELDS], mpz_t n, mpz_t known,
                       struct error *err)
{
    char *end = NULL;
    double b1 = strtod(values[B1], &end);
    if (*end || !(b1 >= 1 && b1 < 0x1p53) || b1 != floor(b1))
        return error_set(err, ERROR_INPUT, "its B1 is not a whole number above 0");
    file->b1 = (uint64_t)b1;
    if (!read_modulus(values[N], &file->exponent, n, known))
        return error_set(err, ERROR_INPUT, "its N is not 2^p-1, nor (2^p-1)/f for factors f");
    if (!read_integer(file->y, values[X]) || mpz_cmp(file->y, n) >= 0)
        return error_set(err, ERROR_INPUT, "its X is not a number between 0 and N");
    if (strtoull(values[CHECKSUM], NULL, 10) != checksum(file->b1, n, file->y))
        return error_set(err, ERROR_INPUT, "it fails its checksum");
    lift(file->y, n, known);

    const char *program = values[PROGRAM];
    file->lacks_2p = !text_starts_with(program, "owld") && !text_starts_with(program, "PrMers");
    file->state = STAGE1_FINISHED;
    return 0;
}

int stage1_read_ecm(struct stage1_file *file, char *line, struct error *err)
{
    char *values[FIELDS] = {NULL};
    if (split_fields(line, values, err) < 0)
        return -1;
    mpz_t n, known;
    mpz_inits(n, known, NULL);
    int rc = read_values(file, values, n, known, err);
    mpz_clears(n, known, NULL);
    return rc;
}

char *stage1_write_ecm(const struct stage1_file *file, size_t *size)
{
    mpz_t n;
    mpz_init(n);
    mpz_ui_pow_ui(n, 2, file->exponent);
    mpz_sub_ui(n, n, 1);
    char *digits = mpz_get_str(NULL, 16, file->y);
    char *line = memory_printf("METHOD=P-1; B1=%" PRIu64 "; N=2^%" PRIu64
                               "-1; X=0x%s; CHECKSUM=%" PRIu64 "; PROGRAM=owld " OWLD_VERSION ";\n",
                               file->b1, file->exponent, digits, checksum(file->b1, n, file->y));
    free(digits);
    mpz_clear(n);
    *size = strlen(line);
    return line;
}
