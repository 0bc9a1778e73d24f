#include <stdio.h>

#include "base/log.h"
#include "daemon/commands/commands.h"
#include "daemon/daemon.h"

int command_serve(int argc, char **argv, const char *usage)
{
    static struct daemon daemon;
    struct daemon_options *options = &daemon.options;
    bool version = false;
    const struct option_spec specs[] = {
        {"config", "FILE", "read the configuration from FILE", &options->config},
        {"state-dir", "DIR", "keep the queue, checkpoints and results in DIR", &options->state_dir},
        {"socket", "PATH", "listen for owlctl at PATH", &options->socket},
        {"device", "SPEC", "use only these: numbers, PCI addresses or UUIDs", &options->devices},
        {"until-done", NULL, "fetch nothing; exit once all is done and reported",
         .flag = &daemon.until_done},
        {"version", NULL, "show the version", .flag = &version},
        {0},
    };
    if (options_parse(argc, argv, usage, specs) > 0)
        options_fail("unexpected \"%s\"; a command comes before its options", argv[0]);
    if (version) {
        puts("owld " OWLD_VERSION);
        return EXIT_DONE;
    }

    struct error err;
    log_start_stamping();
    if (daemon_read_config(options, &daemon.config, &err) < 0 || daemon_open(&daemon, &err) < 0)
        return exit_status_for(&err);
    log_info("owld " OWLD_VERSION ": %s waiting in %s; control socket %s",
             text_count((long long)daemon.queue.waiting_count, "job").chars, daemon.state->path,
             daemon.config.socket);
    daemon_run(&daemon);
}
