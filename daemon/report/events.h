/* events.h: what the operator hears of, through the log, the notices and the hook. */
#pragma once

#include "daemon/report/hooks.h"
#include "daemon/report/notices.h"

struct events {
    struct notices *notices;
    struct hooks *hooks;
    const char *state_path;
    bool gives_prime_notices;

    uint64_t jobs_finished[WORK_TYPES], factors_found; /* since start-up */
};

/* The notice to store before the event of the same name, or NULL. */
json_t *event_prime_notice(const struct events *events, uint64_t job, const struct workline *line);
json_t *event_refused_notice(const struct events *events, uint64_t job, const struct workline *line,
                             const char *reason);

/* What the hook is to hear of a prime, a factor or a refusal, to store likewise; or NULL. */
json_t *event_for_hook(struct events *events, enum hook_event type, uint64_t job,
                       const struct workline *line, const json_t *result, const char *reason);

/* Each of these is called once the fact is on the disk. */
void event_result(struct events *events, uint64_t job, const struct workline *line,
                  const json_t *result);
void event_prime(struct events *events, uint64_t job, const struct workline *line,
                 const json_t *result);
void event_finished(struct events *events, uint64_t job, const struct workline *line,
                    const json_t *result);
void event_refused(struct events *events, uint64_t job, const struct workline *line,
                   const json_t *result, const char *reason);

/* It has failed, erred or had nothing to do. */
void event_of_gpu(struct events *events, enum hook_event type, const struct chosen_device *device,
                  const char *reason);

/* Requests to a server have been failing for so long. */
void event_outage(struct events *events, double seconds, const char *reason);

/* `failure` is why the state directory takes no writes, or NULL if it is only short of space. */
void event_low_disk(struct events *events, uint64_t free, uint64_t reserved, const char *failure);
