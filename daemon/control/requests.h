/* requests.h: what the daemon does for each request. docs/control-protocol.md describes them. */
#pragma once

#include "daemon/control/server.h"

/* Opens the control socket, and the listener for metrics if there is to be one. */
int requests_listen(struct daemon *daemon, struct error *err);

/* Answers the requests that have been waiting for GPUs to stop. */
void requests_update(struct daemon *daemon);

/* Frees the socket and the state directory, and then answers those who asked for the stop. */
void requests_close(struct daemon *daemon);

/* Each leads to one answer. */
typedef void request_handler(struct request *request);
request_handler request_status, request_metrics;
request_handler request_add, request_queue, request_remove, request_results, request_import;
request_handler request_pause, request_resume, request_stop, request_reload, request_sync,
    request_ack;

/* As request_reload, for a signal if `request` is NULL. */
void config_reload(struct daemon *daemon, struct request *request);

int metrics_listen(struct daemon *daemon, struct error *err);

/* The reply to "status", and its entry for a job once scheduler_forecast has run. */
json_t *status_report(struct daemon *daemon);
json_t *status_of_job(const struct daemon *daemon, const struct job *job);
