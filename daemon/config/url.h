/* url.h: the addresses that requests may go to. */
#pragma once

#include "base/error.h"

/* Whether the URL is one that requests may go to. */
int url_check(const char *url, struct error *err);

/* Returns `url` with the scheme of `trusted` if both name the same server; otherwise NULL. The
 * caller frees it. */
char *url_confine(const char *url, const char *trusted);
