/* setting.h: the types of value that a configuration file may hold. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct setting_choice {
    const char *name;
    int value;
};

struct setting {
    const char *name;
    size_t offset, size; /* of its field */
    int (*read)(const struct setting *setting, const char *text, void *field, struct error *err);
    const char *initial;
    double low, high;                     /* the range of a number */
    const struct setting_choice *choices; /* ends with a zeroed one */
};

/* Each reads `text` into a field of the type given, or says what it expected. */
typedef int setting_reader(const struct setting *setting, const char *text, void *field,
                           struct error *err);
setting_reader setting_text;     /* char[size] */
setting_reader setting_path;     /* char[size]: absolute, or empty */
setting_reader setting_flag;     /* bool */
setting_reader setting_number;   /* double */
setting_reader setting_duration; /* double, in seconds, from "10m" */
setting_reader setting_bytes;    /* uint64_t, from "8 GiB" */
setting_reader setting_choice;   /* int */
setting_reader setting_set; /* unsigned, with the bit of each choice that is listed, or "all" */
