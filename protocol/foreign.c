#include "protocol/foreign.h"

#include <blake2.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/memory.h"

enum { CRC_SIZE = 4 };

#define NUMBER(letter) numbers[(letter) - 'a']

/* Matches the start of `text` to a pattern in which each small letter after a % stands for a
 * number: %x and %y in hex, and any other in decimal. Returns the rest of the text, or NULL. */
static const char *match(const char *text, const char *pattern, uint64_t numbers[26])
{
    for (; *pattern; pattern++) {
        if (*pattern != '%') {
            if (*text++ != *pattern)
                return NULL;
            continue;
        }
        char letter = *++pattern, *end = NULL;
        bool is_hex = letter == 'x' || letter == 'y';
        errno = 0;
        NUMBER(letter) = strtoull(text, &end, is_hex ? 16 : 10);
        if (!isxdigit((unsigned char)*text) || end == text || errno)
            return NULL;
        text = end;
    }
    return text;
}

size_t foreign_residue_size(uint64_t exponent)
{
    return (exponent + 31) / 32 * 4;
}

static uint32_t crc_of(const char *data, size_t size)
{
    return crc32_z(0, (const Bytef *)data, size);
}

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

static uint64_t blake2_of(const struct foreign_checkpoint *checkpoint)
{
    uint32_t head[] = {htole32(checkpoint->exponent), htole32(checkpoint->iteration)};
    uint64_t hash = 0;
    blake2b_state state;
    blake2b_init(&state, sizeof hash);
    blake2b_update(&state, (const uint8_t *)head, sizeof head);
    blake2b_update(&state, (const uint8_t *)checkpoint->residue,
                   foreign_residue_size(checkpoint->exponent));
    blake2b_final(&state, (uint8_t *)&hash, sizeof hash);
    return le64toh(hash);
}

enum sum { SUM_NONE, SUM_CRC_IN_HEADER, SUM_CRC_BEFORE_DATA, SUM_BLAKE2 };

/* p is the exponent, k the iteration, l the block size, x the res64, e the count of errors, and c
 * or y the sum. PRP files with no sum are vouched for by their res64. */
static const struct layout {
    const char *header;
    enum work_type type;
    enum sum sum;
} layouts[] = {
    {"OWL PRP 13 N=1*2^%p-1 k=%k block=%l res64=%x err=%e", WORK_PRP, SUM_CRC_BEFORE_DATA},
    {"OWL PRP 12 %p %k %l %x %e %c", WORK_PRP, SUM_CRC_IN_HEADER},
    {"OWL PRP 11 %p %k %l %x %e", WORK_PRP, SUM_NONE},
    {"OWL PRP 10 %p %k %l %x %e", WORK_PRP, SUM_NONE},
    {"OWL LL 13 N=1*2^%p-1 k=%k", WORK_LL, SUM_CRC_BEFORE_DATA},
    {"OWL LL 1 E=%p k=%k CRC=%c", WORK_LL, SUM_CRC_IN_HEADER},
    {"OWL LL 1 %p %k 0 %y", WORK_LL, SUM_BLAKE2},
};

static bool sum_holds(enum sum sum, const uint64_t numbers[26],
                      const struct foreign_checkpoint *checkpoint)
{
    if (sum == SUM_NONE)
        return true;
    if (sum == SUM_BLAKE2)
        return blake2_of(checkpoint) == NUMBER('y');
    uint32_t crc = crc_of(checkpoint->residue, foreign_residue_size(checkpoint->exponent));
    if (sum == SUM_CRC_BEFORE_DATA)
        return crc == word_at(checkpoint->residue - CRC_SIZE);
    return crc == NUMBER('c');
}

static int read_body(const struct layout *layout, const uint64_t numbers[26], const char *body,
                     size_t size, struct foreign_checkpoint *checkpoint, struct error *err)
{
    if (NUMBER('p') < 2 || NUMBER('p') > UINT32_MAX || NUMBER('k') >= NUMBER('p') ||
        NUMBER('l') > UINT32_MAX || NUMBER('e') > UINT32_MAX)
        return error_set(err, ERROR_DAMAGED, "a number in its header is out of range");
    size_t skipped = layout->sum == SUM_CRC_BEFORE_DATA ? CRC_SIZE : 0;
    size_t residue_size = foreign_residue_size(NUMBER('p'));
    if (size != skipped + residue_size)
        return error_set(err, ERROR_DAMAGED, "its body has %zu bytes, not %zu", size,
                         skipped + residue_size);

    *checkpoint = (struct foreign_checkpoint){
        .type = layout->type,
        .exponent = NUMBER('p'),
        .iteration = NUMBER('k'),
        .block = NUMBER('l'),
        .res64 = NUMBER('x'),
        .errors = NUMBER('e'),
        .residue = body + skipped,
    };
    if (!sum_holds(layout->sum, numbers, checkpoint))
        return error_set(err, ERROR_DAMAGED, "its checksum is wrong");
    return 0;
}

int foreign_read_checkpoint(const char *file, size_t size, struct foreign_checkpoint *checkpoint,
                            struct error *err)
{
    char header[FOREIGN_HEADER_MAX] = "";
    const char *newline = memchr(file, '\n', MIN(size, sizeof header));
    size_t length = newline ? (size_t)(newline - file) : 0;
    memcpy(header, file, length);

    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        uint64_t numbers[26] = {0};
        if (match(header, layouts[i].header, numbers))
            return read_body(&layouts[i], numbers, file + length + 1, size - length - 1, checkpoint,
                             err);
    }
    return error_set(err, ERROR_DAMAGED, "its header is of no known version");
}

const char *foreign_read_proof_residue(const char *file, size_t size, uint64_t exponent,
                                       struct error *err)
{
    size_t residue_size = foreign_residue_size(exponent);
    if (size != residue_size + CRC_SIZE) {
        error_set(err, ERROR_DAMAGED, "it has %zu bytes, not %zu", size, residue_size + CRC_SIZE);
        return NULL;
    }
    /* PRPLL 0.7 moved the sum from the end to the start. */
    if (crc_of(file + CRC_SIZE, residue_size) == word_at(file))
        return file + CRC_SIZE;
    if (crc_of(file, residue_size) == word_at(file + residue_size))
        return file;
    error_set(err, ERROR_DAMAGED, "its checksum is wrong");
    return NULL;
}

/* The sum of mfaktc before 0.24: CRC-32's polynomial, unreflected, from 0 and with no final xor. */
static uint32_t old_sum_of(const char *text, size_t size)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum ^= (uint32_t)(unsigned char)text[i] << 24;
        for (int bit = 0; bit < 8; bit++) {
            bool overflows = sum >> 31;
            sum <<= 1;
            if (overflows)
                sum ^= 0x04C11DB7;
        }
    }
    return sum;
}

/* Reads "[M]p lo hi classes VERSION: class count", and returns what follows, or NULL. */
static const char *match_tf(const char *text, uint64_t numbers[26])
{
    if (*text == 'M')
        text++;
    const char *version = match(text, "%p %l %h %n ", numbers);
    if (!version || !strchr(version, ':'))
        return NULL;
    const char *rest = match(strchr(version, ':'), ": %c %f", numbers);
    for (const char *letter = "lhncf"; *letter; letter++)
        if (NUMBER(*letter) > UINT16_MAX)
            return NULL;
    return rest;
}

int foreign_read_tf(const char *text, struct foreign_tf *state, struct error *err)
{
    uint64_t numbers[26] = {0};
    const char *rest = match_tf(text, numbers);
    const char *sum = memrchr(text, ' ', strcspn(text, "\r\n"));
    bool ends_in_sum = rest && sum && rest <= sum && match(sum, " %x", numbers);
    if (!ends_in_sum || strlen(text) >= FOREIGN_TF_MAX)
        return error_set(err, ERROR_DAMAGED, "it is of no known version");
    size_t covered = (size_t)(sum - text);
    if (NUMBER('x') != crc_of(text, covered) && NUMBER('x') != old_sum_of(text, covered))
        return error_set(err, ERROR_DAMAGED, "its checksum is wrong");

    *state = (struct foreign_tf){
        .exponent = NUMBER('p'),
        .bit_lo = NUMBER('l'),
        .bit_hi = NUMBER('h'),
        .classes = NUMBER('n'),
        .last_class = NUMBER('c'),
        .factor_count = NUMBER('f'),
    };
    size_t used = 0;
    for (const char *c = rest + 1; state->factor_count && c < sum && *c != ' '; c++)
        if (isdigit((unsigned char)*c) || *c == ',')
            state->factors[used++] = *c;
    return 0;
}
