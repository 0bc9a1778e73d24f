#include "daemon/commands/survey.h"

#include <stdio.h>

#include "base/field.h"
#include "gpu/residue/survey.h"
#include "protocol/control.h"

static long long number(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

void print_lengths(const struct device_info *device, enum transform_choice choice, bool json)
{
    json_t *rows = survey_lengths(device, choice), *row = NULL;
    if (!json)
        printf("%9s %10s %10s %5s  SHAPE\n", "WORDS", "FROM", "TO", "BITS");
    size_t i = 0;
    json_array_foreach (rows, i, row) {
        if (json)
            control_print(json_incref(row));
        else
            printf("%8gK %10lld %10lld %5.2f  %s\n", (double)number(row, "length") / 1024,
                   number(row, "min_exponent"), number(row, "max_exponent"),
                   (double)number(row, "max_exponent") / (double)number(row, "length"),
                   field_text(row, "shape"));
    }
    json_decref(rows);
}

int print_kernels(const struct work_setup *setup, bool json, struct error *err)
{
    const struct ring_options options = work_ring_options(&setup->settings, false);
    json_t *survey = survey_kernels(setup->device, setup->line.exponent, &options, err);
    if (!survey)
        return -1;
    if (json) {
        json_object_set_new(survey, "exponent", json_integer((json_int_t)setup->line.exponent));
        control_print(survey);
        return 0;
    }
    printf("%s, %s\n", workline_describe(&setup->line).chars, field_text(survey, "shape"));
    const char *name = NULL;
    json_t *time = NULL;
    json_object_foreach (json_object_get(survey, "microseconds"), name, time)
        printf("  %-24s %9.1f us\n", name, json_real_value(time));
    json_decref(survey);
    return 0;
}
