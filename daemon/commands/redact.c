#include "daemon/commands/redact.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define PATH_ENDS " \t\n:;,'\"`)>"

/* Each of these gives the length of what it finds at `at`, or 0. */

static size_t word_at(const char *at, const char *word, size_t length)
{
    if (length == 0 || strncasecmp(at, word, length) != 0 || isalnum((unsigned char)at[length]))
        return 0;
    return length;
}

/* These names are the same on every machine, and a report needs the first. */
static size_t name_at(const char *at, const char *name)
{
    if (!name || strcmp(name, "owld") == 0 || strcmp(name, "root") == 0)
        return 0;
    const size_t whole = word_at(at, name, strlen(name));
    return whole ? whole : word_at(at, name, strcspn(name, "."));
}

static size_t uuid_at(const char *at)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; form[i]; i++) {
        const bool fits = form[i] == 'x' ? isxdigit((unsigned char)at[i]) : at[i] == '-';
        if (!fits)
            return 0;
    }
    return strlen(form);
}

static size_t path_at(const char *at, const char *home)
{
    /* The home folder may have spaces in its name, and may be anywhere. */
    size_t length = home && strlen(home) > 1 ? word_at(at, home, strlen(home)) : 0;
    if (length == 0 && (at[0] != '/' || strchr(PATH_ENDS, at[1])))
        return 0;
    if (length == 0 && fnmatch("/@(dev|etc|lib|opt|proc|sys|usr)/*", at, FNM_EXTMATCH) == 0)
        return 0;
    return length + strcspn(at + length, PATH_ENDS);
}

/* Writes a placeholder if something private starts at `at`, and returns its length, or 0. */
static size_t hide(FILE *out, const char *at, const struct identity *identity)
{
    const struct {
        size_t length;
        const char *placeholder;
    } finds[] = {
        {path_at(at, identity->home), "<path>"},
        {uuid_at(at), "<uuid>"},
        {name_at(at, identity->host), "<host>"},
        {name_at(at, identity->user), "<user>"},
    };
    for (size_t i = 0; i < COUNT_OF(finds); i++)
        if (finds[i].length) {
            fputs(finds[i].placeholder, out);
            return finds[i].length;
        }
    return 0;
}

char *redact(const char *text, const struct identity *identity)
{
    char *redacted = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&redacted, &size);
    for (const char *at = text; *at;) {
        const bool is_inside_word = at > text && isalnum((unsigned char)at[-1]);
        const size_t hidden = is_inside_word ? 0 : hide(out, at, identity);
        if (hidden)
            at += hidden;
        else
            fputc(*at++, out);
    }
    fclose(out);
    return redacted;
}
