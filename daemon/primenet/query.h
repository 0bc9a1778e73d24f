/* query.h: a flat JSON object of strings and integers, as a URL's query or a form.
 * The caller frees every text that is returned. */
#pragma once

#include <jansson.h>

/* "a=1&b=x%20y" */
char *query_encode(json_t *fields);

/* One of the values, not encoded. */
char *query_value(const json_t *value);

/* `url`, then `path` and the encoded `query`, either of which may be NULL. */
char *query_url(const char *url, const char *path, json_t *query);
