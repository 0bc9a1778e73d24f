#include "daemon/config/primenet.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "daemon/config/url.h"
#include "protocol/primenet.h"

int setting_primenet_name(const struct setting *setting, const char *text, void *field,
                          struct error *err)
{
    if (*text && !primenet_is_name(text))
        return error_set(err, ERROR_INPUT,
                         "PrimeNet takes at most %d ASCII letters, digits, spaces and any of "
                         "_@+,./:()<>=!-",
                         PRIMENET_NAME_MAX);
    return setting_text(setting, text, field, err);
}

int setting_computer(const struct setting *setting, const char *text, void *field,
                     struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    if (strcasecmp(text, "hostname") == 0) {
        gethostname(host, sizeof host - 1);
        host[strcspn(host, ".")] = host[PRIMENET_NAME_MAX] = 0;
        text = host;
    }
    return setting_primenet_name(setting, text, field, err);
}

int setting_url(const struct setting *setting, const char *text, void *field, struct error *err)
{
    if (url_check(text, err) < 0)
        return -1;
    return setting_text(setting, text, field, err);
}

/* By PrimeNet's own number. It hands out PRP tests where first LL tests are asked for. */
static const struct primenet_preference *preference_numbered(const char *text)
{
    if (!text_is_made_of(text, "0123456789") || strlen(text) > 3)
        return NULL;
    long code = strtol(text, NULL, 10);
    static const long replaced[][2] = {{2, 12}, {100, 150}, {102, 152}, {104, 153}};
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        if (code == replaced[i][0])
            code = replaced[i][1];
    for (const struct primenet_preference *each = primenet_preferences; each->name; each++)
        if (each->code == code)
            return each;
    return NULL;
}

int setting_preference(const struct setting *setting, const char *text, void *field,
                       struct error *err)
{
    (void)setting;
    const struct primenet_preference **chosen = field;
    char names[256] = "auto";
    *chosen = preference_numbered(text);
    for (const struct primenet_preference *each = primenet_preferences; each->name; each++) {
        if (strcasecmp(text, each->name) == 0)
            *chosen = each;
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", each->name);
    }
    if (!*chosen && strcasecmp(text, "auto") != 0 && strcmp(text, "0") != 0)
        return error_set(err, ERROR_INPUT, "unknown work \"%.64s\"; expected one of %s", text,
                         names);
    return 0;
}
