/* After a header, the file is little-endian words. Its checksum is their sum, with the length of
 * each number counted twice, and with arrays of bytes added a byte at a time. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/stage1_file.h"

enum { MAGIC = 0x317a394b, OLDEST_VERSION = 4, NEWEST_VERSION = 8 };
enum { POLYNOMIAL_VERSION = 7 }; /* of Prime95 30.8, since when stage 2 leaves y as it is */
enum { FIRST_POWERS, LATER_POWERS, BETWEEN_STAGES, IN_STAGE2, IN_GCD, DONE };
enum { BY_PAIRS = 0 };

struct __attribute__((packed)) header {
    uint32_t magic, version;
    double k;
    uint32_t b, n;
    int32_t c;
    char stage[12];
    double fraction;
    uint32_t sum;
};

struct __attribute__((packed)) finished_file {
    struct header header;
    uint32_t state;
    uint64_t b1, b2;
    uint32_t has_y, words;
};

struct reader {
    const char *rest;
    size_t size;
    uint32_t sum;
    bool is_short; /* then all that is read is 0 */
};

static const char *take(struct reader *reader, uint64_t size)
{
    reader->is_short |= size > reader->size;
    if (reader->is_short)
        return NULL;
    reader->rest += size;
    reader->size -= size;
    return reader->rest - size;
}

static uint32_t sum_of_words(const char *bytes, size_t size)
{
    uint32_t sum = 0, word = 0;
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum += word;
    }
    return sum;
}

static const char *read_words(struct reader *reader, uint64_t count)
{
    const char *bytes = take(reader, 4 * count);
    if (bytes)
        reader->sum += sum_of_words(bytes, 4 * count);
    return bytes;
}

/* Of one word or two. */
static uint64_t read_integer(struct reader *reader, size_t words)
{
    uint64_t value = 0;
    const char *bytes = read_words(reader, words);
    if (bytes)
        memcpy(&value, bytes, 4 * words);
    return value;
}

/* With a NULL x, it is only added to the sum. */
static void read_number(struct reader *reader, mpz_ptr x)
{
    uint64_t words = read_integer(reader, 1);
    reader->sum += (uint32_t)words;
    const char *bytes = read_words(reader, words);
    if (bytes && x)
        mpz_import(x, 4 * words, -1, 1, 0, 0, bytes);
}

static void skip_bytes(struct reader *reader, uint64_t size)
{
    const char *bytes = take(reader, size);
    for (size_t i = 0; bytes && i < size; i++)
        reader->sum += (unsigned char)bytes[i];
}

static void skip_stage2_plan(struct reader *reader, uint32_t version)
{
    read_words(reader, 2);
    uint64_t method = read_integer(reader, 1);
    read_words(reader, 12);
    if (method == BY_PAIRS) {
        read_words(reader, 5);
        skip_bytes(reader, 64);
        skip_bytes(reader, read_integer(reader, 2));
    } else if (version > POLYNOMIAL_VERSION) {
        read_words(reader, 1);
    }
}

static int read_body(struct stage1_file *file, struct reader *reader, const struct header *header,
                     struct error *err)
{
    uint64_t state = read_integer(reader, 1);
    file->b1 = read_integer(reader, 2);
    uint64_t next_bound = read_integer(reader, 2);
    if (reader->is_short || state > DONE)
        return error_set(err, ERROR_INPUT, "it is cut short or damaged");
    bool is_midway = state == BETWEEN_STAGES || state == IN_STAGE2;
    if (is_midway && header->version < POLYNOMIAL_VERSION)
        return error_set(err, ERROR_INPUT,
                         "it is a stage 2 of a Prime95 before 30.8; finish that there");
    if (state < BETWEEN_STAGES) {
        if (state == LATER_POWERS)
            file->b1 = next_bound;
        file->state = STAGE1_UNFINISHED;
        return 0;
    }

    if (state == IN_STAGE2)
        skip_stage2_plan(reader, header->version);
    if (!read_integer(reader, 1) && !reader->is_short)
        return error_set(err, ERROR_INPUT, "it does not hold the result of its stage 1");
    read_number(reader, file->y);
    if (is_midway)
        read_number(reader, NULL); /* 1 / y */
    if (state != DONE && read_integer(reader, 1))
        read_number(reader, NULL); /* the product of stage 2 */
    if (reader->is_short || reader->sum != header->sum)
        return error_set(err, ERROR_INPUT, "it is cut short, or fails its checksum");
    file->state = state == IN_STAGE2 || state == IN_GCD ? STAGE1_IN_STAGE2 : STAGE1_FINISHED;
    return 0;
}

bool stage1_is_prime95(const char *bytes, size_t size)
{
    return size >= 4 && sum_of_words(bytes, 4) == MAGIC;
}

int stage1_read_prime95(struct stage1_file *file, const char *bytes, size_t size, struct error *err)
{
    struct header header;
    if (size < sizeof header || !stage1_is_prime95(bytes, size))
        return error_set(err, ERROR_INPUT, "it is not a P-1 save file of Prime95, or is cut short");
    memcpy(&header, bytes, sizeof header);
    if (header.version < OLDEST_VERSION || header.version > NEWEST_VERSION)
        return error_set(err, ERROR_INPUT,
                         "it is version %u of Prime95's format, and owld reads %d to %d",
                         header.version, OLDEST_VERSION, NEWEST_VERSION);
    if (header.k != 1 || header.b != 2 || header.c != -1)
        return error_set(err, ERROR_INPUT, "it is not for a Mersenne number");
    file->exponent = header.n;
    file->lacks_2p = false;
    struct reader reader = {bytes + sizeof header, size - sizeof header};
    return read_body(file, &reader, &header, err);
}

/* It says that P-1 is done with B2 = B1, from which Prime95 goes on to any higher bound. */
char *stage1_write_prime95(const struct stage1_file *file, size_t *size)
{
    struct finished_file start = {
        .header = {MAGIC, POLYNOMIAL_VERSION, 1, 2, (uint32_t)file->exponent, -1, "S1", 1},
        .state = DONE,
        .b1 = file->b1,
        .b2 = file->b1,
        .has_y = 1,
        .words = (uint32_t)((mpz_sizeinbase(file->y, 2) + 31) / 32),
    };
    *size = sizeof start + 4 * (size_t)start.words;
    char *bytes = memory_new(*size, 1);
    memcpy(bytes, &start, sizeof start);
    mpz_export(bytes + sizeof start, NULL, -1, 1, 0, 0, file->y);
    start.header.sum =
        start.words + sum_of_words(bytes + sizeof start.header, *size - sizeof start.header);
    memcpy(bytes, &start, sizeof start);
    return bytes;
}

/* From 10 to 80 million, a letter among the last six digits stands for the millions. */
struct text stage1_prime95_name(uint64_t exponent)
{
    uint64_t millions = exponent / 1000000;
    if (millions < 10 || millions >= 80)
        return text_printf("m%07" PRIu64, exponent);
    int at = (millions >= 35) + (millions >= 61);
    const struct text digits = text_printf("%06" PRIu64, exponent % 1000000);
    int letter = 'A' + (int)millions - 10 - 25 * at;
    return text_printf("m%.*s%c%s", at, digits.chars, letter, digits.chars + at);
}
