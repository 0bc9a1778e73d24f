#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/commands/commands.h"
#include "daemon/config/overrides.h"
#include "daemon/control/add.h"
#include "daemon/control/alarms.h"
#include "daemon/control/export.h"
#include "daemon/control/hook.h"
#include "daemon/control/import.h"
#include "daemon/control/jobs.h"
#include "daemon/control/leave.h"
#include "daemon/control/lookback.h"
#include "daemon/control/pause.h"
#include "daemon/control/reload.h"
#include "daemon/control/remove.h"
#include "daemon/control/results.h"
#include "daemon/control/stage1.h"
#include "daemon/control/status.h"
#include "daemon/control/steer.h"
#include "daemon/control/stop.h"
#include "daemon/control/sync.h"
#include "daemon/daemon.h"
#include "daemon/folder/folder.h"
#include "daemon/history/aside.h"
#include "daemon/jobs/consequences.h"
#include "daemon/jobs/load.h"
#include "daemon/jobs/upgrade.h"
#include "daemon/revival/revival.h"
#include "daemon/schedule/closing.h"
#include "daemon/schedule/cofactor.h"
#include "daemon/schedule/leaving.h"
#include "daemon/web/site.h"

/* The daemon, with PrimeNet for its source of work and a socket for its operator. */
struct service {
    struct daemon daemon;
    struct primenet *primenet;
    struct server server;
    struct status status;
    struct site site;
    struct alarms alarms;
    struct reloader reloader;
    struct stopping stopping;
    struct revival revival;
    struct orders orders;
    struct adder adder;
    struct lookback lookback;
    struct syncer syncer;
};

static int open_control(struct service *service, struct error *err)
{
    struct daemon *daemon = &service->daemon;
    struct server *server = &service->server;
    if (server_open(server, &daemon->loop, daemon->config.socket, err) < 0)
        return -1;
    service->status = (struct status){daemon, service->primenet};
    status_serve(server, &service->status);
    service->site = (struct site){&daemon->cards, &daemon->history, status_report, status_metrics,
                                  &service->status};
    if (site_open(&service->site, err) < 0) {
        server_close(server);
        return -1;
    }
    service->alarms = (struct alarms){&daemon->cards, service->primenet};
    alarms_watch(&service->alarms);
    hook_serve(server, &daemon->hooks);
    service->adder = (struct adder){&daemon->history, &daemon->scheduler};
    add_serve(server, &service->adder);
    import_serve(server, &daemon->scheduler, service->primenet);
    export_serve(server, &daemon->cards, service->primenet);
    stage1_serve(server, daemon->cards.disk);
    remove_serve(server, &daemon->cards);
    steer_serve(server, &daemon->cards);
    leave_serve(server, &service->orders);
    service->lookback = (struct lookback){&daemon->history, &daemon->cards};
    results_serve(server, &service->lookback);
    lookback_serve(server, &service->lookback);
    jobs_serve(server, &daemon->cards);
    pause_serve(server, &service->orders, &service->stopping);
    service->syncer = (struct syncer){&daemon->history, service->primenet};
    sync_serve(server, &service->syncer);
    service->reloader = (struct reloader){&daemon->options, &daemon->config, &daemon->notices,
                                          &daemon->cards, service->primenet};
    reload_serve(server, &service->reloader);
    service->stopping = (struct stopping){&daemon->loop, &daemon->scheduler};
    stop_serve(server, &service->stopping);
    return 0;
}

/* Whoever asked for the stop may start another daemon as soon as it has its answer. */
static void close_control(struct service *service)
{
    struct daemon *daemon = &service->daemon;
    const struct queue *queue = &daemon->queue;
    server_close(&service->server);
    site_close(&service->site);
    if (!daemon->loop.offloaded)
        state_unlock(daemon->state);
    stop_answer(&service->stopping, LIST_EMPTY(&queue->failures) ? NULL : &queue->failure);
}

/* All is saved, so from here on a signal may as well end the process. One that came a moment ago
 * is still in the loop's hands, and calls the restart off. */
static void settle_signals(struct daemon *daemon)
{
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_IGN);
    uv_run(&daemon->loop.uv, UV_RUN_NOWAIT);
}

static void on_cards_found(void *data)
{
    struct service *service = data;
    revival_take_handover(&service->revival);
    if (!service->daemon.scheduler.until_done) /* which would never end with its cards paused */
        orders_pause_again(&service->orders);
}

static void update(void *data)
{
    struct service *service = data;
    struct daemon *daemon = &service->daemon;
    if (daemon->loop.stopping)
        return;
    aside_withhold_offline(&daemon->queue);
    orders_update(&service->orders);
    closing_update(&daemon->scheduler);
    leaving_update(&daemon->scheduler);
}

static void fail_if_unfinished(struct daemon *daemon)
{
    size_t count = leaving_count(&daemon->scheduler).working;
    if (daemon->scheduler.until_done)
        count = daemon->queue.waiting_count;
    if (!count)
        return;
    log_error("the budget leaves %s unfinished in %s\n  Start owld there again to go on, or to "
              "`owlctl export` or `owlctl leave --now`.",
              text_count((long long)count, "job").chars, daemon->state->path);
    daemon->exit_status = EXIT_FAILED;
}

/* With --until-done or a budget, exit status 0 may be taken as leave to delete the state directory.
 */
static void fail_if_unsent(struct daemon *daemon)
{
    const struct queue *queue = &daemon->queue;
    size_t unsent = queue_count_unsent(queue);
    if (unsent && *daemon->config.user)
        log_error("%s cannot be reported, and will be tried again at the next start",
                  text_count((long long)unsent, "job").chars);
    else if (unsent)
        log_error("%s cannot be reported, as no PrimeNet user is set\n  Give owld the --config "
                  "that has `user`, or submit what `owlctl results --unsent` prints.",
                  text_count((long long)unsent, "assigned job").chars);
    if (queue->refused_count)
        log_error("the server has refused the results of %s; see `owlctl results --unsent`",
                  text_count((long long)queue->refused_count, "job").chars);
    if (queue->has_passed_over)
        log_error("some jobs in %s cannot be read", daemon->state->path);
    bool is_left = unsent || queue->refused_count || queue->has_passed_over;
    if (is_left && daemon->exit_status == EXIT_DONE)
        daemon->exit_status = EXIT_FAILED;
}

static void on_news(struct queue *queue, struct job *job, const json_t *lines)
{
    consequences_draw(queue, job, lines);
    cofactor_queue_test(queue->news_data, job, lines);
}

/* Gives the daemon all that `owld run` does without. */
static void plug_in(struct service *service, bool until_done)
{
    struct daemon *daemon = &service->daemon;
    daemon->scheduler.until_done = until_done;
    daemon->queue.on_news = on_news;
    daemon->queue.news_data = &daemon->cards;
    daemon->events.gives_prime_notices = true;
    daemon->discovery.patient = !until_done;
    daemon->discovery.misses_cards = true;
    daemon->discovery.on_found = on_cards_found;
    daemon->discovery.on_found_data = service;
    if (getenv("NOTIFY_SOCKET")) /* systemd does not try again after a mistake in the options */
        daemon->discovery.lenient = true;
    service->revival =
        (struct revival){&daemon->options, &daemon->discovery, &daemon->scheduler, &daemon->cards};
    revival_open(&service->revival);
    orders_load(&service->orders, &daemon->scheduler);
    loop_watch(&daemon->loop, update, service);
    service->primenet = primenet_new(&daemon->scheduler, &daemon->history);
}

/* Settles the exit status, and restarts the process if that is wanted. */
static void wind_up(struct service *service)
{
    struct daemon *daemon = &service->daemon;
    struct error err;
    if (daemon->loop.restarting)
        settle_signals(daemon);
    else if (daemon->scheduler.until_done || daemon->scheduler.budget.is_spent)
        fail_if_unsent(daemon);
    if (daemon->scheduler.budget.is_spent)
        fail_if_unfinished(daemon);
    close_control(service);
    if (daemon->loop.restarting && revival_restart(&service->revival, &err) < 0)
        daemon->exit_status = exit_status_for(&err);
}

int command_serve(int argc, char **argv, const char *usage)
{
    static struct service service;
    struct daemon *daemon = &service.daemon;
    struct config_options *options = &daemon->options;
    bool version = false, until_done = false;
    const struct option_spec specs[] = {
        {"config", "FILE", "read the configuration from FILE", &options->config},
        {"set", "NAME=VALUE", "any setting, as in the file; it may be repeated",
         .list = &options->assignments},
        {"state-dir", "DIR", "keep the queue, checkpoints and results in DIR", &options->state_dir},
        {"socket", "PATH", "listen for owlctl at PATH", &options->socket},
        {"device", "SPEC", "use only these: numbers, PCI addresses or UUIDs", &options->devices},
        {"until-done", NULL, "fetch nothing; exit once all is done and reported",
         .flag = &until_done},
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
    log_start_prefixing();
    struct budget budget = {&daemon->cards, .started_at = clock_seconds()};
    revival_take_budget(&budget);
    if (config_read(options, &daemon->config, &err) < 0 || daemon_open(daemon, &err) < 0)
        return exit_status_for(&err);
    overrides_warn_of_unknown(config_has_setting);
    daemon->scheduler.budget = budget;
    plug_in(&service, until_done);
    if (open_control(&service, &err) < 0 || queue_load(&daemon->queue, &err) < 0)
        return exit_status_for(&err);
    if (daemon->history.is_new && upgrade_end_factored(&daemon->queue, &err) < 0)
        return exit_status_for(&err);
    log_info("owld " OWLD_VERSION ": %s waiting in %s; control socket %s",
             text_count((long long)daemon->queue.waiting_count, "job").chars, daemon->state->path,
             daemon->config.socket);

    if (*daemon->config.work_folder)
        daemon_run(daemon, folder_source(&daemon->scheduler));
    else
        daemon_run(daemon, primenet_source(service.primenet));
    wind_up(&service);
    daemon_exit(daemon);
}
