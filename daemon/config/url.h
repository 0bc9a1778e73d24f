/* url.h: the addresses that requests may go to. */
#pragma once

#include "base/error.h"

/* Returns 0 for HTTPS, and for plain HTTP to this machine. */
int url_check(const char *url, struct error *err);

/* Makes an address that a server has named safe to use, or returns NULL. It must have the port of
 * `trusted` and lie in its domain, which for www.example.org is example.org and every name under
 * that. It gets the scheme of `trusted`. The caller frees it. */
char *url_confine(const char *url, const char *trusted);
