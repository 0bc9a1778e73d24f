#include "daemon/config/options.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"

static int override(char *field, size_t size, const char *name, const char *value,
                    struct error *err)
{
    if (!value)
        return 0;
    if (!*value || strlen(value) >= size)
        return error_set(err, ERROR_INPUT, "--%s takes 1 to %zu bytes", name, size - 1);
    strncpy(field, value, size);
    return 0;
}

int config_read(const struct config_options *options, struct config *config, struct error *err)
{
    if (config_load(config, options->config, &options->assignments, err) < 0)
        return -1;
    if (override(config->state_dir, sizeof config->state_dir, "state-dir", options->state_dir,
                 err) < 0 ||
        override(config->socket, sizeof config->socket, "socket", options->socket, err) < 0)
        return -1;
    return override(config->devices, sizeof config->devices, "device", options->devices, err);
}

json_t *config_adopt(struct config *config, const struct config *fresh)
{
    const char *const fixed[][3] = {
        {"state_dir", config->state_dir, fresh->state_dir},
        {"cache_dir", config->cache_dir, fresh->cache_dir},
        {"socket", config->socket, fresh->socket},
        {"devices", config->devices, fresh->devices},
        {"metrics_listen", config->metrics_listen, fresh->metrics_listen},
        {"work_folder", config->work_folder, fresh->work_folder},
    };
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (strcmp(fixed[i][1], fixed[i][2]) != 0) {
            log_warning("the new %s applies after a restart", fixed[i][0]);
            json_array_append_new(names, json_string(fixed[i][0]));
        }
    }
    const size_t start = offsetof(struct config, log_level);
    memcpy((char *)config + start, (const char *)fresh + start, sizeof *config - start);
    return names;
}
