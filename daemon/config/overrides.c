#include "daemon/config/overrides.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define PREFIX "OWLD_"

/* The NAME of "OWLD_NAME=VALUE", and "" for any other variable. */
static struct text name_in(const char *variable)
{
    if (strncmp(variable, PREFIX, strlen(PREFIX)) != 0 || !strchr(variable, '='))
        return (struct text){""};
    const char *name = variable + strlen(PREFIX);
    return text_printf("%.*s", (int)strcspn(name, "="), name);
}

static int read_assignment(const char *assignment, syntax_handler *handler, void *data,
                           struct error *err)
{
    char *copy = memory_printf("%s", assignment), *value = copy;
    char *gpu = strsep(&value, "="), *name = strsep(&gpu, "@");
    char *section = gpu ? memory_printf("gpu %s", gpu) : memory_printf("owld");
    int rc = 0;
    if (value)
        rc = handler(data, section, text_trim(name), text_trim(value), err);
    else
        rc = error_set(err, ERROR_INPUT, "expected NAME=VALUE, not \"%.64s\"", assignment);
    free(section);
    free(copy);
    return rc;
}

int overrides_read(const struct option_list *assignments, bool (*is_setting)(const char *name),
                   syntax_handler *handler, void *data, struct error *err)
{
    for (char **variable = environ; *variable; variable++) {
        const struct text name = name_in(*variable);
        if (!is_setting(name.chars) || !strchr(*variable, '=')[1])
            continue;
        if (read_assignment(*variable + strlen(PREFIX), handler, data, err) < 0)
            return error_context(err, PREFIX "%s", name.chars);
    }
    for (size_t i = 0; i < assignments->count; i++)
        if (read_assignment(assignments->arguments[i], handler, data, err) < 0)
            return error_context(err, "--set");
    return 0;
}

void overrides_warn_of_unknown(bool (*is_setting)(const char *name))
{
    for (char **variable = environ; *variable; variable++) {
        const struct text name = name_in(*variable);
        if (*name.chars && !is_setting(name.chars))
            log_warning("the variable " PREFIX "%s names no setting, and is ignored", name.chars);
    }
}
