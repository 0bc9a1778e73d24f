/* redact.h: takes out of a text what tells whose machine it came from. */
#pragma once

/* Who runs this. A member may be NULL. */
struct identity {
    const char *host, *user, *home;
};

/* The text with placeholders for those, for every UUID, and for every path outside the system's
 * own folders. The caller frees it. */
char *redact(const char *text, const struct identity *identity);
