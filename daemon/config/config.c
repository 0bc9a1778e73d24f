#include "daemon/config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <uv.h>

#include "base/lines.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/store.h"
#include "daemon/config/overrides.h"
#include "daemon/config/primenet.h"
#include "daemon/config/syntax.h"
#include "gpu/residue/survey.h"
#include "protocol/nodes.h"
#include "protocol/primenet.h"

enum { CONFIG_FILE_MAX = 1 << 20, DAY = 86400 };

#define FIELD(type, member) offsetof(struct type, member), sizeof((struct type *)0)->member

static const struct setting_choice levels[] = {{"error", LOG_ERR},     {"warning", LOG_WARNING},
                                               {"notice", LOG_NOTICE}, {"info", LOG_INFO},
                                               {"debug", LOG_DEBUG},   {0}};
static const struct setting_choice transforms[] = {
    {"auto", TRANSFORM_AUTO}, {"fp64", TRANSFORM_FP64}, {"integer", TRANSFORM_INTEGER}, {0}};

const struct setting_choice hook_events[] = {
    {"prime", HOOK_PRIME},
    {"factor", HOOK_FACTOR},
    {"result_refused", HOOK_RESULT_REFUSED},
    {"gpu_failed", HOOK_GPU_FAILED},
    {"low_disk", HOOK_LOW_DISK},
    {"job_finished", HOOK_JOB_FINISHED},
    {"gpu_error", HOOK_GPU_ERROR},
    {"gpu_idle", HOOK_GPU_IDLE},
    {"outage", HOOK_OUTAGE},
    {0},
};

static int read_kinds(const struct setting *setting, const char *text, void *field,
                      struct error *err)
{
    struct setting_choice kinds[WORK_TYPES + 1] = {0};
    for (int type = 0; type < WORK_TYPES; type++)
        kinds[type] = (struct setting_choice){kind_of(type)->short_name, type};
    struct setting with_choices = *setting;
    with_choices.choices = kinds;
    if (strcasecmp(text, "auto") != 0)
        return setting_set(&with_choices, text, field, err);
    setting_set(&with_choices, "all", field, err);
    *(unsigned *)field |= KINDS_AUTO;
    return 0;
}

enum { AUTO = -1 };
_Static_assert((int)PROOF_POWER_AUTO == AUTO && (int)TESTS_AT_ONCE_AUTO == AUTO, "one reader");

static int read_count_or_auto(const struct setting *setting, const char *text, void *field,
                              struct error *err)
{
    double count = AUTO;
    if (strcasecmp(text, "auto") != 0 &&
        (setting_number(setting, text, &count, err) < 0 || count != (int)count))
        return error_set(err, ERROR_INPUT,
                         "\"%.64s\" is not auto or a whole number from %.0f to %.0f", text,
                         setting->low, setting->high);
    *(int *)field = (int)count;
    return 0;
}

/* "127.0.0.1" or "[::1]". */
static bool parse_host(struct text host, int port, struct sockaddr_storage *address)
{
    const size_t length = strlen(host.chars);
    if (*host.chars != '[' || host.chars[length - 1] != ']')
        return uv_ip4_addr(host.chars, port, (struct sockaddr_in *)address) == 0;
    host.chars[length - 1] = '\0';
    return uv_ip6_addr(host.chars + 1, port, (struct sockaddr_in6 *)address) == 0;
}

int config_parse_address(const char *text, struct sockaddr_storage *address, struct error *err)
{
    const char *colon = strrchr(text, ':');
    if (colon && text_is_made_of(colon + 1, "0123456789")) {
        const long port = strtol(colon + 1, NULL, 10);
        const struct text host = text_printf("%.*s", (int)(colon - text), text);
        if (port > 0 && port <= UINT16_MAX && parse_host(host, (int)port, address))
            return 0;
    }
    return error_set(err, ERROR_INPUT,
                     "\"%.64s\" is not an address and port such as 127.0.0.1:9723", text);
}

static int read_address(const struct setting *setting, const char *text, void *field,
                        struct error *err)
{
    struct sockaddr_storage address;
    if (*text && config_parse_address(text, &address, err) < 0)
        return -1;
    return setting_text(setting, text, field, err);
}

static int read_nodes(const struct setting *setting, const char *text, void *field,
                      struct error *err)
{
    json_t *nodes = nodes_parse(text, err);
    if (!nodes)
        return -1;
    json_decref(nodes);
    return setting_text(setting, text, field, err);
}

static int read_shape(const struct setting *setting, const char *text, void *field,
                      struct error *err)
{
    if (*text && survey_check_shape(text, 0, err) < 0)
        return -1;
    return setting_text(setting, text, field, err);
}

static int read_rest_temperature(const struct setting *setting, const char *text, void *field,
                                 struct error *err)
{
    *(double *)field = 0;
    if (!*text || setting_number(setting, text, field, err) == 0)
        return 0;
    return error_context(err, "in degrees Celsius");
}

static int read_time_budget(const struct setting *setting, const char *text, void *field,
                            struct error *err)
{
    *(double *)field = 0;
    if (!*text)
        return 0;
    return setting_duration(setting, text, field, err);
}

static int read_job_budget(const struct setting *setting, const char *text, void *field,
                           struct error *err)
{
    double *count = field;
    *count = 0;
    if (!*text || (setting_number(setting, text, count, err) == 0 && *count == (int)*count))
        return 0;
    return error_set(err, ERROR_INPUT, "\"%.64s\" is not a whole number from %.0f to %.0f", text,
                     setting->low, setting->high);
}

/* clang-format off */
static const struct setting daemon_settings[] = {
    {"state_dir", FIELD(config, state_dir), setting_path, ""},
    {"cache_dir", FIELD(config, cache_dir), setting_path, ""},
    {"socket", FIELD(config, socket), setting_path, ""},
    {"devices", FIELD(config, devices), setting_text, ""},
    {"log_level", FIELD(config, log_level), setting_choice, "info", .choices = levels},
    {"log_interval", FIELD(config, log_seconds), setting_duration, "5m", 0.1, 30 * DAY},
    {"checkpoint_interval", FIELD(config, checkpoint_seconds), setting_duration, "10m", 0.01, DAY},
    {"hang_timeout", FIELD(config, hang_seconds), setting_duration, "15m", 1, DAY},
    {"retry_interval", FIELD(config, retry_seconds), setting_duration, "1m", 0.1, DAY},
    {"proof_power", FIELD(config, proof_power), read_count_or_auto, "auto", 0, PROOF_POWER_MAX},
    {"disk_limit", FIELD(config, disk_limit), setting_bytes, "0"},
    {"disk_keep_free", FIELD(config, disk_keep_free), setting_bytes, "1 GiB"},
    {"pm1_keep", FIELD(config, pm1_keep), setting_bytes, "2 GiB"},
    {"tf_continue", FIELD(config, tf_continue), setting_flag, "no"},
    {"time_budget", FIELD(config, time_budget), read_time_budget, "", 1, 366 * DAY},
    {"job_budget", FIELD(config, job_budget), read_job_budget, "", 1, 1e9},
    {"metrics_listen", FIELD(config, metrics_listen), read_address, ""},
    {"nodes", FIELD(config, nodes), read_nodes, ""},
    {"work_folder", FIELD(config, work_folder), setting_path, ""},
    {"hook", FIELD(config, hook), setting_path, ""},
    {"hook_events", FIELD(config, hook_events), setting_set, "prime factor result_refused gpu_failed low_disk", .choices = hook_events},

    {"user", FIELD(config, user), setting_primenet_name, ""},
    {"computer", FIELD(config, computer), setting_computer, ""},
    {"days_of_work", FIELD(config, primenet.days_of_work), setting_number, "3", 0, 180},
    {"max_assignments", FIELD(config, primenet.max_assignments), setting_number, "0", 0, 10000},
    {"cert_percent", FIELD(config, primenet.cert_percent), setting_number, "10", 0, 100},
    {"check_in_interval", FIELD(config, primenet.check_in_seconds), setting_duration, "12h", 3600, 7 * DAY},
    {"upload_rate", FIELD(config, primenet.upload_rate), setting_bytes, "0"},
    {"network_timeout", FIELD(config, primenet.timeout_seconds), setting_duration, "3m", 0.1, 3600},
    {"primenet_url", FIELD(config, primenet.url), setting_url, "https://v5.mersenne.org/v5server/"},
    {"proof_url", FIELD(config, primenet.proof_url), setting_url, "https://www.mersenne.org/"},
    {"tf1g_url", FIELD(config, primenet.tf1g_url), setting_url, "https://www.mersenne.ca/"},
    {"ca_file", FIELD(config, primenet.ca_file), setting_path, ""},
    {0},
};

static const struct setting gpu_settings[] = {
    {"work", FIELD(gpu_config, kinds), read_kinds, "auto"},
    {"memory", FIELD(gpu_config, memory), setting_bytes, "0"},
    {"transform", FIELD(gpu_config, transform), setting_choice, "auto", .choices = transforms},
    {"shape", FIELD(gpu_config, shape), read_shape, ""},
    {"tests_at_once", FIELD(gpu_config, tests_at_once), read_count_or_auto, "auto", 1, TESTS_AT_ONCE_MAX},
    {"hours", FIELD(gpu_config, hours), setting_hours, ""},
    {"rest_temperature", FIELD(gpu_config, rest_celsius), read_rest_temperature, "", 40, 120},
    {"preference", FIELD(gpu_config, preference), setting_preference, "auto"},
    {"min_exponent", FIELD(gpu_config, min_exponent), setting_number, "0", 0, 1e10},
    {"max_exponent", FIELD(gpu_config, max_exponent), setting_number, "0", 0, 1e10},
    {"tf_max_bits", FIELD(gpu_config, tf_max_bits), setting_number, "0", 0, 95},
    {0},
};
/* clang-format on */

/* The text is read twice, so that a GPU's section starts from the defaults wherever they stand. */
struct reading {
    struct config *config;
    bool gpu_sections;
};

static const struct setting *find(const struct setting *settings, const char *name)
{
    for (const struct setting *setting = settings; setting->name; setting++)
        if (strcasecmp(setting->name, name) == 0)
            return setting;
    return NULL;
}

bool config_has_setting(const char *name)
{
    return find(daemon_settings, name) || find(gpu_settings, name);
}

static int apply(const struct setting *setting, void *owner, const char *text, struct error *err)
{
    size_t length = strlen(text);
    if (length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text) {
        text++;
        length -= 2;
    }
    char *unquoted = memory_printf("%.*s", (int)length, text);
    int rc = setting->read(setting, unquoted, (char *)owner + setting->offset, err);
    free(unquoted);
    if (rc < 0)
        return error_context(err, "%s", setting->name);
    return 0;
}

static struct gpu_config *section_for(struct config *config, const char *name, struct error *err)
{
    for (size_t i = 0; i < config->section_count; i++)
        if (strcasecmp(config->sections[i].name, name) == 0)
            return &config->sections[i].settings;
    if (config->section_count == DEVICES_MAX) {
        error_set(err, ERROR_INPUT, "more than %d GPU sections", DEVICES_MAX);
        return NULL;
    }
    struct gpu_section *section = &config->sections[config->section_count++];
    snprintf(section->name, sizeof section->name, "%s", name);
    section->settings = config->gpu;
    return &section->settings;
}

/* Returns whether it is a known one. Only [gpu ID] has a meaning; the others are headings. */
static bool read_section(const char *section, char gpu[DEVICE_ID_SIZE])
{
    char title[16] = "", more[2] = "";
    int words = sscanf(section, " %15[A-Za-z] %47s %1s", title, gpu, more);
    if (strcasecmp(title, "gpu") == 0)
        return words <= 2;
    return !*section ||
           (words == 1 && (strcasecmp(title, "owld") == 0 || strcasecmp(title, "primenet") == 0));
}

static int read_setting(void *data, const char *section, const char *name, const char *value,
                        struct error *err)
{
    const struct reading *reading = data;
    char gpu[DEVICE_ID_SIZE] = "";
    if (!read_section(section, gpu))
        return error_set(err, ERROR_INPUT,
                         "unknown section [%s]; expected [owld], [primenet] or [gpu ID]", section);

    const struct setting *general = find(daemon_settings, name),
                         *per_gpu = find(gpu_settings, name);
    if (!general && !per_gpu)
        return error_set(err, ERROR_INPUT, "unknown setting \"%.64s\"", name);
    if (general && *gpu)
        return error_set(err, ERROR_INPUT, "%s is not set per GPU; take it out of [%s]", name,
                         section);
    if ((*gpu != '\0') != reading->gpu_sections)
        return 0;
    if (general)
        return apply(general, reading->config, value, err);
    struct gpu_config *owner = &reading->config->gpu;
    if (*gpu)
        owner = section_for(reading->config, gpu, err);
    if (!owner)
        return -1;
    return apply(per_gpu, owner, value, err);
}

static void set_initial(const struct setting *settings, void *owner)
{
    struct error unused;
    for (; settings->name; settings++)
        apply(settings, owner, settings->initial, &unused);
}

static void default_path(char field[CONFIG_TEXT_MAX], char *path)
{
    if (!*field)
        snprintf(field, CONFIG_TEXT_MAX, "%s", path);
    free(path);
}

/* Whether what the GPU is to fetch agrees with its other settings. */
static int check_wish(const struct gpu_config *gpu, struct error *err)
{
    const struct primenet_preference *wanted = gpu->preference;
    if (wanted && wanted->code != PREFERENCE_NONE && !(gpu->kinds >> wanted->type & 1))
        return error_set(err, ERROR_INPUT, "`work` rules out the preference %s", wanted->name);
    if (gpu->max_exponent > 0 && gpu->min_exponent > gpu->max_exponent)
        return error_set(err, ERROR_INPUT, "min_exponent is above max_exponent");
    return 0;
}

/* With no `assignments`, the environment is left out too. */
static int parse(struct config *config, const char *name, const char *text,
                 const struct option_list *assignments, struct error *err)
{
    memset(config, 0, sizeof *config);
    set_initial(daemon_settings, config);
    set_initial(gpu_settings, &config->gpu);

    for (int pass = 0; pass < 2; pass++) {
        struct reading reading = {config, .gpu_sections = pass};
        if (syntax_read(name, text, read_setting, &reading, err) < 0)
            return -1;
        if (assignments &&
            overrides_read(assignments, config_has_setting, read_setting, &reading, err) < 0)
            return -1;
    }
    if (check_wish(&config->gpu, err) < 0)
        return error_context(err, "%s", name);
    for (size_t i = 0; i < config->section_count; i++)
        if (check_wish(&config->sections[i].settings, err) < 0)
            return error_context(err, "%s: [gpu %s]", name, config->sections[i].name);
    if (*config->user && *config->work_folder)
        return error_set(err, ERROR_INPUT,
                         "%s: set either user or work_folder; with a work folder, another program "
                         "talks to PrimeNet",
                         name);
    default_path(config->state_dir, path_of_state());
    default_path(config->cache_dir, path_of_cache());
    default_path(config->socket, path_of_socket());
    return 0;
}

int config_parse(struct config *config, const char *name, const char *text, struct error *err)
{
    return parse(config, name, text, NULL, err);
}

static char *read_text(const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        error_set(err, ERROR_INPUT, "%s is a pipe; a reload needs a file to read again", path);
        return NULL;
    }
    size_t size = 0;
    char *text = store_read(AT_FDCWD, path, CONFIG_FILE_MAX, &size, err);
    if (!text)
        return NULL;
    lines_decode(&text, &size);
    if (!memchr(text, '\0', size))
        return text;
    free(text);
    error_set(err, ERROR_INPUT, "%s holds zero bytes; save it as ASCII or UTF-8", path);
    return NULL;
}

int config_load(struct config *config, const char *path, const struct option_list *assignments,
                struct error *err)
{
    char *name = path ? memory_printf("%s", path) : path_of_config();
    char *text = read_text(name, err);
    int rc = -1;
    if (text)
        rc = parse(config, name, text, assignments, err);
    else if (!path && err->code == ENOENT)
        rc = parse(config, name, "", assignments, err);
    err->kind = ERROR_INPUT;
    free(text);
    free(name);
    return rc;
}

bool config_delivers(const struct config *config)
{
    return *config->user || *config->work_folder;
}

const struct gpu_config *config_for_gpu(const struct config *config,
                                        const struct chosen_device *device)
{
    for (size_t i = 0; i < config->section_count; i++)
        if (device_is_named(device, config->sections[i].name))
            return &config->sections[i].settings;
    return &config->gpu;
}

int config_check_gpu(const struct config *config, const struct chosen_device *device,
                     struct error *err)
{
    if (config_for_gpu(config, device)->transform != TRANSFORM_FP64 || device->info.has_fp64)
        return 0;
    return error_set(err, ERROR_INPUT,
                     "transform = fp64, but GPU %u (%s) has no FP64; set transform = auto, for all "
                     "or under [gpu %s]",
                     device->number, device->info.name, device_stable_id(device).chars);
}
