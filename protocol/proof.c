#include "protocol/proof.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

unsigned proof_best_power(uint64_t p)
{
    /* One more power doubles the work of building, which is near 2^power, and halves that of
     * certifying, p / 2^power. So the best power rises by one as p grows fourfold: 10 from 106M. */
    unsigned power = 1;
    while (p >= (uint64_t)406 << (2 * power) && power < 12)
        power++;
    return proof_possible_power(p, power);
}

unsigned proof_possible_power(uint64_t p, unsigned power)
{
    /* With S_n > n, each span exceeds the sum of the later ones, so the waypoints are distinct. */
    while (power > PROOF_MAX_POWER || (power > 0 && proof_span(p, power) <= power))
        power--;
    return power;
}

uint64_t proof_disk_space(uint64_t p, unsigned power)
{
    /* The waypoints, the middles and the file, each rounded up to whole blocks with its header. */
    uint64_t residues = ((uint64_t)1 << power) + 2 * power + 1;
    return power ? residues * (proof_residue_size(p) + 8192) : 0;
}

uint64_t proof_span(uint64_t p, unsigned i)
{
    return ((p - 1) >> i) + 1;
}

uint64_t proof_waypoint(uint64_t p, unsigned power, uint64_t index)
{
    uint64_t iteration = 0;
    for (unsigned i = 0; i <= power; i++)
        if (index >> (power - i) & 1)
            iteration += proof_span(p, i);
    return iteration;
}

uint64_t proof_last_waypoint(uint64_t p, unsigned power, uint64_t iteration)
{
    uint64_t index = 0;
    for (unsigned i = 0; i <= power; i++) {
        bool fits = proof_span(p, i) <= iteration;
        index = 2 * index + fits;
        iteration -= fits ? proof_span(p, i) : 0;
    }
    return index;
}

size_t proof_residue_size(uint64_t p)
{
    return (p + 7) / 8;
}

unsigned char *proof_encode(const mpz_t value, uint64_t p)
{
    /* GMP copies whole limbs many times faster than it gathers bytes. */
    mp_limb_t *limbs = memory_new(p / GMP_LIMB_BITS + 1, sizeof *limbs);
    mpz_export(limbs, NULL, -1, sizeof *limbs, -1, 0, value);
    return (unsigned char *)limbs;
}

bool proof_decode(mpz_t value, const void *bytes, uint64_t p)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bytes are copied into limbs");
    mp_size_t count = (mp_size_t)(p / GMP_LIMB_BITS + 1);
    mp_limb_t *limbs = mpz_limbs_write(value, count);
    limbs[count - 1] = 0;
    memcpy(limbs, bytes, proof_residue_size(p));
    mpz_limbs_finish(value, count);
    return mpz_sgn(value) && mpz_sizeinbase(value, 2) <= p && mpz_scan0(value, 0) < p;
}

uint64_t proof_hash_add(struct proof_hash *hash, const mpz_t value, uint64_t p)
{
    unsigned char *bytes = proof_encode(value, p);
    EVP_MD_CTX *sha3 = EVP_MD_CTX_new();
    if (!sha3 || !EVP_DigestInit_ex(sha3, EVP_sha3_256(), NULL))
        abort(); /* out of memory */
    if (hash->count++)
        EVP_DigestUpdate(sha3, hash->digest, sizeof hash->digest);
    EVP_DigestUpdate(sha3, bytes, proof_residue_size(p));
    EVP_DigestFinal_ex(sha3, hash->digest, NULL);
    EVP_MD_CTX_free(sha3);
    free(bytes);

    uint64_t h = 0;
    for (int i = 7; i >= 0; i--)
        h = h << 8 | hash->digest[i];
    return h;
}

void proof_cert_hash(char hex[2 * PROOF_DIGEST_SIZE + 1], const mpz_t value, uint64_t p)
{
    struct proof_hash hash = {0};
    proof_hash_add(&hash, value, p);
    for (size_t i = 0; i < PROOF_DIGEST_SIZE; i++)
        snprintf(hex + 2 * i, 3, "%02x", hash.digest[PROOF_DIGEST_SIZE - 1 - i]);
}

static void replace_all(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

size_t proof_format_header(const struct proof_header *header, char text[PROOF_HEADER_MAX])
{
    const char *factors = workline_known_factors(&header->test);
    int length = snprintf(text, PROOF_HEADER_MAX,
                          "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=%u\nNUMBER=M%" PRIu64 "%s%s\n",
                          header->power, header->test.exponent, *factors ? "/" : "", factors);
    replace_all(text, ',', '/');
    return (size_t)length;
}

/* Takes the next line from *text, if it starts with `key`, and returns the rest of it. */
static char *take_line(char **text, const char *key)
{
    char *line = *text, *end = strchr(line, '\n');
    if (!end || strncmp(line, key, strlen(key)) != 0)
        return NULL;
    *end = '\0';
    *text = end + 1;
    return line + strlen(key);
}

/* A work line makes the same claims: that p is prime and that the factors divide M. */
static int parse_number(char *number, struct workline *test, struct error *err)
{
    if (!number || !text_is_made_of(number, "0123456789/"))
        return error_set(err, ERROR_INPUT, "its NUMBER is not a Mersenne number or a cofactor");
    replace_all(number, '/', ',');
    const char *exponent = strsep(&number, ",");
    char *line = number ? memory_printf("PRP=1,2,%s,-1,\"%s\"", exponent, number)
                        : memory_printf("PRP=1,2,%s,-1", exponent);
    int rc = workline_parse(line, test, err);
    free(line);
    if (rc < 0)
        return error_context(err, "its NUMBER is wrong");
    return 0;
}

static int parse_lines(char *text, struct proof_header *header, struct error *err)
{
    if (!take_line(&text, "PRP PROOF\n"))
        return error_set(err, ERROR_INPUT, "it does not start with the line PRP PROOF");
    if (!take_line(&text, "VERSION=2\n"))
        return error_set(err, ERROR_INPUT, "only proofs of VERSION=2 can be read");
    if (!take_line(&text, "HASHSIZE=64\n"))
        return error_set(err, ERROR_INPUT, "only proofs with HASHSIZE=64 can be read");

    const char *power = take_line(&text, "POWER=");
    if (power && strchr(power, 'x'))
        return error_set(err, ERROR_INPUT, "it is a chain of partial proofs, which cannot be read");
    unsigned long n = power && text_is_made_of(power, "0123456789") ? strtoul(power, NULL, 10) : 0;
    if (n < 1 || n > PROOF_MAX_POWER)
        return error_set(err, ERROR_INPUT, "its POWER is not from 1 to %d", PROOF_MAX_POWER);
    header->power = (unsigned)n;

    if (take_line(&text, "BASE="))
        return error_set(err, ERROR_INPUT, "it has a BASE line; only base 3 can be read");
    return parse_number(take_line(&text, "NUMBER=M"), &header->test, err);
}

int proof_parse_header(const char *data, size_t size, struct proof_header *header,
                       struct error *err)
{
    char text[PROOF_HEADER_MAX] = "";
    memcpy(text, data, size < sizeof text ? size : sizeof text - 1);
    if (parse_lines(text, header, err) < 0)
        return -1;
    size_t length = proof_format_header(header, text);
    if (length > size || memcmp(text, data, length) != 0)
        return error_set(err, ERROR_INPUT, "a number in its header has leading zeros");
    return (int)length;
}
