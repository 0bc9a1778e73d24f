#include <inttypes.h>
#include <string.h>

#include "protocol/workline_forms.h"

void workline_format(const struct workline *line, char text[WORKLINE_MAX])
{
    const struct keyword *keyword = keyword_for_line(line);
    bool bounds_are_fields = keyword->traits & KEYWORD_BOUNDS_AS_FIELDS;
    text[0] = '\0';
    if (!bounds_are_fields && line->b1)
        forms_append(text, "B1=%" PRIu64 "%s", line->b1, line->b2 ? "," : ";");
    if (!bounds_are_fields && line->b2)
        forms_append(text, "B2=%" PRIu64 ";", line->b2);

    forms_append(text, "%s=", keyword->name);
    if (line->assignment_id[0])
        forms_append(text, "%s,", line->assignment_id);
    else if (!line->may_reserve)
        forms_append(text, "N/A,");
    kind_of(line->type)->write_fields(text, keyword, line);
    if (*workline_known_factors(line))
        forms_append(text, ",\"%s\"", workline_known_factors(line));
}

static void format_without_id(struct workline line, char text[WORKLINE_MAX])
{
    line.assignment_id[0] = '\0';
    line.may_reserve = true;
    workline_format(&line, text);
}

bool workline_is_copy(const struct workline *a, const struct workline *b)
{
    char of_a[WORKLINE_MAX], of_b[WORKLINE_MAX];
    format_without_id(*a, of_a);
    format_without_id(*b, of_b);
    return strcmp(of_a, of_b) == 0;
}
