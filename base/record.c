#include "base/record.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"

enum { SEAL_SIZE = 9 };

static void seal(char text[SEAL_SIZE + 1], const struct iovec *parts, size_t count)
{
    uLong crc = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i].iov_len)
            crc = crc32_z(crc, parts[i].iov_base, parts[i].iov_len);
    snprintf(text, SEAL_SIZE + 1, "%08lx\n", crc);
}

static int write_record(int dir, const char *name, const char *previous, bool durably,
                        const struct record_format *format, const json_t *fields,
                        const struct iovec *body, size_t count, struct error *err)
{
    char *json = json_dumps(fields, JSON_COMPACT);
    if (!json)
        return error_set(err, ERROR_INPUT, "save %s: its fields cannot be written as JSON", name);
    char *header = memory_printf("owld %s %u\n%s\n", format->type, format->version, json);
    char trailer[SEAL_SIZE + 1];

    struct iovec *parts = memory_new(count + 2, sizeof *parts);
    parts[0] = (struct iovec){header, strlen(header)};
    for (size_t i = 0; i < count; i++)
        parts[i + 1] = body[i];
    seal(trailer, parts, count + 1);
    parts[count + 1] = (struct iovec){trailer, SEAL_SIZE};

    int rc = 0;
    if (durably)
        rc = store_replace(dir, name, previous, parts, count + 2, err);
    else
        rc = store_create(dir, name, parts, count + 2, err);
    free(parts);
    free(header);
    free(json);
    return rc;
}

int record_save(int dir, const char *name, const char *previous, const struct record_format *format,
                const json_t *fields, const struct iovec *body, size_t count, struct error *err)
{
    return write_record(dir, name, previous, true, format, fields, body, count, err);
}

int record_create(int dir, const char *name, const struct record_format *format,
                  const json_t *fields, struct error *err)
{
    return write_record(dir, name, NULL, false, format, fields, NULL, 0, err);
}

static int parse(struct record *record, size_t size, const struct record_format *format,
                 struct error *err)
{
    char trailer[SEAL_SIZE + 1];
    if (size < SEAL_SIZE)
        return error_set(err, ERROR_DAMAGED, "the file is cut short");
    const char *end = record->file + size - SEAL_SIZE;
    seal(trailer, &(struct iovec){record->file, size - SEAL_SIZE}, 1);
    if (memcmp(trailer, end, SEAL_SIZE) != 0)
        return error_set(err, ERROR_DAMAGED, "the checksum does not match");

    char prefix[64], *json = NULL;
    size_t length = (size_t)snprintf(prefix, sizeof prefix, "owld %s ", format->type);
    if (strncmp(record->file, prefix, length) != 0)
        return error_set(err, ERROR_DAMAGED, "it is not of type %s", format->type);
    unsigned long version = strtoul(record->file + length, &json, 10);
    if (version > format->version)
        return error_set(err, ERROR_NEWER, "its format %lu needs a newer owld; this one reads %u",
                         version, format->version);
    record->version = (unsigned)version;

    json++; /* past the newline that follows the version */
    const char *newline = json < end ? memchr(json, '\n', (size_t)(end - json)) : NULL;
    if (newline)
        record->fields = json_loadb(json, (size_t)(newline - json), 0, NULL);
    if (!newline || !record->fields)
        return error_set(err, ERROR_DAMAGED, "its header is not JSON");
    record->body = newline + 1;
    record->body_size = (size_t)(end - record->body);
    return 0;
}

int record_load(int dir, const char *name, const struct record_format *format,
                struct record *record, struct error *err)
{
    size_t size = 0;
    *record = (struct record){.file = store_read(dir, name, format->limit, &size, err)};
    if (!record->file)
        return -1;
    if (parse(record, size, format, err) == 0)
        return 0;
    record_free(record);
    return error_context(err, "read %s", name);
}

void record_free(struct record *record)
{
    json_decref(record->fields);
    free(record->file);
    *record = (struct record){0};
}
