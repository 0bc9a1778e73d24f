/* config.h: the configuration file, as a plain value. docs/configuration.md explains each setting.
 */
#pragma once

#include <sys/socket.h>

#include "base/options.h"
#include "daemon/config/devices.h"
#include "daemon/config/hours.h"
#include "gpu/work.h"

enum { CONFIG_TEXT_MAX = 1024, PROOF_POWER_AUTO = -1, PROOF_POWER_MAX = 12 };
enum { TESTS_AT_ONCE_AUTO = -1, TESTS_AT_ONCE_MAX = 256 };

enum hook_event {
    HOOK_PRIME,
    HOOK_FACTOR,
    HOOK_RESULT_REFUSED,
    HOOK_GPU_FAILED,
    HOOK_LOW_DISK,
    HOOK_JOB_FINISHED,
    HOOK_GPU_ERROR,
    HOOK_GPU_IDLE,
    HOOK_OUTAGE,
};

/* Their names, in that order. */
extern const struct setting_choice hook_events[];

/* Among a GPU's kinds, this says that it keeps to its preference. */
enum { KINDS_AUTO = 1 << WORK_TYPES };

/* What may differ from one GPU to the next. */
struct gpu_config {
    unsigned kinds; /* bit t is set if it may run the work_type t */
    uint64_t memory;
    char shape[RING_SHAPE_MAX];
    int transform; /* a transform_choice */
    int tests_at_once;
    struct hours hours;
    double rest_celsius; /* 0 if it never rests for its heat */

    /* What to fetch. A limit of 0 is none. */
    const struct primenet_preference *preference; /* NULL for auto */
    double min_exponent, max_exponent, tf_max_bits;
};

struct config {
    char state_dir[CONFIG_TEXT_MAX], cache_dir[CONFIG_TEXT_MAX], socket[CONFIG_TEXT_MAX];
    char devices[4 * CONFIG_TEXT_MAX], metrics_listen[64];
    char work_folder[CONFIG_TEXT_MAX];

    /* A reload changes what follows, and nothing above. */
    int log_level; /* a syslog priority */
    double log_seconds, checkpoint_seconds, hang_seconds, retry_seconds;
    int proof_power;
    uint64_t disk_limit, disk_keep_free, pm1_keep;
    bool tf_continue;
    double time_budget, job_budget; /* seconds and jobs; 0 for none */
    char nodes[4 * CONFIG_TEXT_MAX];
    char hook[CONFIG_TEXT_MAX];
    unsigned hook_events; /* a bit for each hook_event that it is to hear */

    /* PrimeNet */
    char user[21], computer[21];
    struct primenet_config {
        char url[CONFIG_TEXT_MAX], proof_url[CONFIG_TEXT_MAX], tf1g_url[CONFIG_TEXT_MAX];
        char ca_file[CONFIG_TEXT_MAX];
        double days_of_work, max_assignments, cert_percent, check_in_seconds, timeout_seconds;
        uint64_t upload_rate; /* bytes a second; 0 for no limit */
    } primenet;

    struct gpu_config gpu; /* for a GPU with no section */
    struct gpu_section {
        char name[DEVICE_ID_SIZE];
        struct gpu_config settings;
    } sections[DEVICES_MAX];
    size_t section_count;
};

/* Reads the file at `path`; with NULL, the default file, which need not exist. The environment and
 * the arguments of --set outrank it. Every failure is ERROR_INPUT, and names the line. It blocks on
 * the disk. */
int config_load(struct config *config, const char *path, const struct option_list *assignments,
                struct error *err);

/* From text alone. `name` is for messages. */
int config_parse(struct config *config, const char *name, const char *text, struct error *err);

bool config_has_setting(const char *name);

/* "127.0.0.1:9723" or "[::1]:9723". */
int config_parse_address(const char *text, struct sockaddr_storage *address, struct error *err);

/* Whether results go anywhere: to PrimeNet, or to a work folder. */
bool config_delivers(const struct config *config);

const struct gpu_config *config_for_gpu(const struct config *config,
                                        const struct chosen_device *device);

/* Fails with ERROR_INPUT if the device's settings ask for what it lacks. */
int config_check_gpu(const struct config *config, const struct chosen_device *device,
                     struct error *err);
