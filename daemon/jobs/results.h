/* results.h: what one job has found, from the moment that it is known until it is a result.
 * These change only the job in memory. Any thread may call them for a job of its own. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/jobs/job.h"

/* Takes over a result line. What is new in it joins job->news. Returns whether the job changed. */
bool job_take_finding(struct job *job, json_t *result, bool is_final);

/* The line for a result that is found now. */
json_t *job_result_line(const struct config *config, const struct workline *line,
                        const struct result *result);

/* Makes a finished job of the final findings that have not yet gone ahead, or returns NULL. */
struct job *job_forward_findings(struct job *job);

/* Makes job->results of the findings. It stays NULL if there are none. */
void job_conclude(struct job *job);

/* Whether its test has an answer, so that at most its proof is left to make. */
bool job_has_verdict(const struct job *job);

/* The line among these that says that the job's 2^p - 1 itself is prime, or NULL. */
const json_t *job_prime_among(const struct job *job, const json_t *lines);
bool job_found_prime(const struct job *job);

/* Whether a finished job needs its folder for more than its record. */
bool job_keeps_files(const struct job *job);

/* Whether PrimeNet is to be spared this result of the job's. It does hear of a search in vain
 * whose bounds it chose itself. */
bool job_spares_server(const struct job *job, const json_t *result);

/* Whether it is work that nobody assigned, finished with no user set, and so perhaps only a trial.
 * It is sent only once the operator approves. Local work is always offline. */
bool job_is_offline(const struct job *job);
void job_approve(struct job *job);
