/* owld run: the daemon's machinery for just the given jobs, with no socket, hook or network. */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/terminal.h"
#include "daemon/daemon.h"
#include "daemon/jobs/load.h"

/* Whoever waits at a terminal wants the work done whatever the hour, and wants news, or a failure,
 * sooner than a farm does. */
static void adapt_to_terminal(struct config *config)
{
    *config->hook = '\0';
    config->retry_seconds = fmin(config->retry_seconds, 1);
    config->log_seconds = fmin(config->log_seconds, 60);
    config->gpu.hours = (struct hours){0};
    for (size_t i = 0; i < config->section_count; i++)
        config->sections[i].settings.hours = (struct hours){0};
}

/* Returns 1 for a job, 0 for a comment, or -1. */
static int read_line(const char *text, struct workline *line, struct error *err)
{
    int rc = workline_parse(text, line, err);
    if (rc <= 0)
        return rc;
    const struct work_kind *kind = work_kind_for(line, err);
    if (!kind)
        return -1;
    if (kind->needs_start_value)
        return error_set(err, ERROR_INPUT,
                         "a %s needs its start value from PrimeNet; give it to the daemon",
                         kind_of(line->type)->name);
    return 1;
}

/* Returns whether all were good. */
static bool read_lines(struct terminal *terminal, int count, char **lines)
{
    bool all_good = true;
    terminal->wanted = memory_new((size_t)count, sizeof *terminal->wanted);
    for (int i = 0; i < count; i++) {
        struct error err;
        int rc = read_line(lines[i], &terminal->wanted[terminal->count].line, &err);
        if (rc < 0) {
            log_error("owld: line %d: %s", i + 1, err.text);
            all_good = false;
        }
        terminal->count += rc > 0;
    }
    return all_good;
}

int command_run(int argc, char **argv)
{
    static struct daemon daemon;
    static struct terminal terminal;
    struct config_options *options = &daemon.options;
    const char *power = NULL;
    const struct option_spec specs[] = {
        {"state-dir", "DIR", "keep checkpoints, results and proofs in DIR", &options->state_dir},
        {"device", "SPEC", "use only these: numbers, PCI addresses or UUIDs", &options->devices},
        {"proof-power", "N", "make proofs of this power; 0 for none", &power},
        {"config", "FILE", "read the configuration from FILE", &options->config},
        {"set", "NAME=VALUE", "any setting, as in the file; it may be repeated",
         .list = &options->assignments},
        {"json", NULL, "changes nothing, as results are always JSON", .flag = &(bool){false}},
        {0},
    };
    int count =
        options_parse(argc, argv,
                      "Usage: owld run LINE... [OPTION]...\n\n"
                      "Runs just these jobs, offline, and prints a JSON result line for each.\n"
                      "LINE is a work line, or an exponent for a PRP test. After an\n"
                      "interruption, the same command resumes.",
                      specs);
    bool all_good = read_lines(&terminal, count, argv);
    if (!terminal.count && all_good)
        options_fail("run needs a work line or an exponent");
    if (!terminal.count)
        return EXIT_USAGE;

    struct error err;
    struct config *config = &daemon.config;
    if (config_read(options, config, &err) < 0)
        return exit_status_for(&err);
    if (power)
        config->proof_power = (int)options_number("proof-power", power, 0, PROOF_POWER_MAX, true);
    if (!options->state_dir) /* apart from the daemon's, so that both can run */
        strncat(config->state_dir, "/run",
                sizeof config->state_dir - strlen(config->state_dir) - 1);
    adapt_to_terminal(config);

    if (daemon_open(&daemon, &err) < 0)
        return exit_status_for(&err);
    struct sigaction inherited;
    sigaction(SIGHUP, NULL, &inherited);
    if (inherited.sa_handler != SIG_IGN) /* as it is under nohup */
        daemon_stop_on(&daemon, SIGHUP);
    daemon.scheduler.until_done = true;
    terminal_open(&terminal, &daemon.queue, &daemon.cards);
    if (queue_load(&daemon.queue, &err) < 0)
        return exit_status_for(&err);

    daemon_run(&daemon, &terminal.source);
    if (terminal.enlisted && scheduler_is_done(&daemon.scheduler))
        terminal_print_rest(&terminal);
    if (daemon.exit_status == EXIT_DONE && !terminal.printed_all)
        daemon.exit_status = EXIT_FAILED;
    if (daemon.exit_status == EXIT_DONE && !all_good)
        daemon.exit_status = EXIT_USAGE;
    daemon_exit(&daemon);
}
