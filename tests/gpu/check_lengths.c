/* Checks every transform length against GMP, at both ends of its range, on a real GPU.
 *
 *     check_lengths reference FIELD >FILE        slow, and needs no GPU
 *     check_lengths [general] <FILE              quick; any subset of the lines will do
 *
 * A line has a transform, a length, an exponent, and the CRC-32 of the square of a seeded random
 * residue. The device makes that square both by multiplying and by squaring, the latter amid
 * multiplications by 1 so that sweeps overlap if they can. With `general` it
 * builds one kernel for all of a sweep's operations, which takes a third of the time. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/plan.h"

static void seeded_residue(mpz_t value, uint64_t exponent)
{
    gmp_randstate_t random;
    gmp_randinit_mt(random);
    gmp_randseed_ui(random, exponent);
    mpz_urandomb(value, random, exponent);
    gmp_randclear(random);
}

static unsigned long checksum(const mpz_t value)
{
    return crc32_z(0, (const Bytef *)mpz_limbs_read(value), mpz_size(value) * sizeof(mp_limb_t));
}

static const struct field *field_or_usage(const char *name)
{
    const struct field *field = name ? field_named(name) : NULL;
    if (field)
        return field;
    fputs("usage: check_lengths reference FIELD >FILE, or check_lengths <FILE\n", stderr);
    exit(2);
}

static void write_references(const struct field *field)
{
    mpz_t value;
    mpz_init(value);
    for (uint64_t length = 0; (length = ladder_next(field, length));) {
        const struct range range = ladder_range(field, length);
        for (int end = 0; end < 2 && range.least <= range.most; end++) {
            const uint64_t exponent = end ? range.most : range.least;
            seeded_residue(value, exponent);
            mpz_mul(value, value, value);
            mersenne_reduce(value, exponent);
            printf("%s %" PRIu64 " %" PRIu64 " %08lx\n", field->name, length, exponent,
                   checksum(value));
            fflush(stdout);
        }
    }
    mpz_clear(value);
}

static int check(struct ring *ring, uint64_t exponent, unsigned long expected, struct error *err)
{
    struct residue *a = residue_new(ring, err), *x = a ? residue_new(ring, err) : NULL;
    struct multiplicand *one = x ? multiplicand_new(ring, err) : NULL;
    if (!one)
        return -1;
    mpz_t value;
    mpz_init(value);
    seeded_residue(value, exponent);
    residue_set_ui(x, 1);
    multiplicand_set(one, x);
    residue_set(a, value);
    residue_multiply(x, a, a); /* watched, as the first product after a set is */
    for (int i = 0; i < 20; i++) {
        residue_multiply_by(a, a, one);
        if (i == 10)
            residue_square(a, a, 1);
    }
    const int same = residue_get(value, x, err) < 0 ? -1 : residue_equal(a, x, err);
    const unsigned long found = checksum(value);
    mpz_clear(value);
    const int health = same < 0 ? -1 : ring_wait(ring, err);
    if (health < 0)
        return -1;
    return same && found == expected && health == RING_SOUND
               ? 0
               : error_set(err, ERROR_DEVICE, "WRONG");
}

static bool check_line(struct device *device, char *line, bool general)
{
    char *rest = NULL;
    const struct field *field = field_or_usage(strtok_r(line, " ", &rest));
    const uint64_t length = strtoull(rest, &rest, 10), exponent = strtoull(rest, &rest, 10);

    struct error err = {.text = "ok"};
    struct shape shape;
    struct ring *ring = NULL;
    if (!plan_exact_length(&shape, &device->info, field, length)) {
        printf("%s %" PRIu64 ": too long for this device\n", field->name, length);
        return true;
    }
    shape.specialise = shape.specialise && !general;
    const struct shape_name name = shape_name(&shape);
    ring = ring_open(device, exponent, &(struct ring_options){field->choice, .shape = name.text},
                     &err);
    bool good = ring && check(ring, exponent, strtoul(rest, NULL, 16), &err) == 0;
    if (good && strcmp(ring_shape(ring), name.text) != 0)
        good = error_set(&err, ERROR_DEVICE, "ran as %s", ring_shape(ring)) == 0;
    printf("%" PRIu64 " %s round-off %.3f: %s\n", exponent, name.text,
           ring ? ring_round_off(ring) : 0, good ? "ok" : err.text);
    fflush(stdout);
    ring_close(ring);
    return good;
}

int main(int argc, char **argv)
{
    const bool general = argc == 2 && strcmp(argv[1], "general") == 0;
    if (argc > 1 && !general) {
        write_references(field_or_usage(strcmp(argv[1], "reference") == 0 ? argv[2] : NULL));
        return 0;
    }
    size_t count = 0;
    struct device_info *devices = devices_discover(&count);
    struct error err = {.text = "no OpenCL device"};
    struct device *device = count ? device_open(devices, NULL, &err) : NULL;
    free(devices);
    if (!device) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    bool good = true;
    for (char line[128]; fgets(line, sizeof line, stdin);)
        good &= check_line(device, line, general);
    device_close(device);
    return !good;
}
