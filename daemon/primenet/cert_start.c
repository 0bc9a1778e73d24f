#include "daemon/primenet/cert_start.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"

enum { BAD_REPLIES_MAX = 8, ERROR_PAGE_MAX = 1 << 16 };

/* A reply on the thread pool: its MD5 alone takes tens of milliseconds. */
struct saving {
    struct lane *lane;
    char *folder;
    uint64_t exponent;
    char *body;
    size_t size;
    struct error err;
    int rc;
};

static void check_and_save(void *data)
{
    struct saving *saving = data;
    saving->rc =
        primenet_check_cert_start(saving->body, saving->size, saving->exponent, &saving->err);
    if (saving->rc < 0)
        return;
    int dir = open(saving->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0) {
        saving->rc = error_sys(&saving->err, errno, "open %s", saving->folder);
        return;
    }
    struct iovec start = {saving->body + MD5_DIGITS, saving->size - MD5_DIGITS};
    saving->rc = store_replace(dir, WORK_CERT_START_FILE, NULL, &start, 1, &saving->err);
    close(dir);
}

static bool awaits_start(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return job->held && job_is_waiting(job);
}

static void refuse(struct lane *lane, struct job *job, const char *reason)
{
    if (++job->bad_replies < BAD_REPLIES_MAX) {
        lane_fail(lane, "%s", reason);
        return;
    }
    log_warning("no start value for %s in %d tries: %s", workline_describe(&job->line).chars,
                BAD_REPLIES_MAX, reason);
    queue_give_back(lane->client->queue, job, lane_stored, lane);
}

static void saved(void *data)
{
    struct saving *saving = data;
    struct lane *lane = saving->lane;
    struct job *job = client_job(lane);
    if (!job || !awaits_start(lane, job)) {
        lane_done(lane);
    } else if (saving->rc == 0) {
        job->held = false;
        queue_save(lane->client->queue, job, lane_stored, lane);
    } else if (saving->err.kind == ERROR_INPUT) {
        refuse(lane, job, saving->err.text);
    } else {
        lane_fail(lane, "%s", saving->err.text);
    }
    free(saving->folder);
    free(saving->body);
    free(saving);
}

static void downloaded(struct lane *lane, const struct http_reply *reply)
{
    struct job *job = client_job(lane);
    if (!job || !awaits_start(lane, job)) {
        lane_done(lane);
    } else if (reply->status == 0 || reply->status >= 500) {
        lane_accepts(lane, reply); /* an outage says nothing about this job */
    } else if (reply->failure) {
        refuse(lane, job, reply->failure);
    } else {
        struct saving *saving = memory_new(1, sizeof *saving);
        *saving = (struct saving){lane, queue_path(lane->client->queue, job, "."),
                                  job->line.exponent, memory_new(reply->size + 1, 1), reply->size};
        memcpy(saving->body, reply->body, reply->size);
        loop_offload(lane->client->loop, check_and_save, saved, saving);
    }
}

static bool begin_cert_start(struct lane *lane)
{
    const struct job *job = lane_pick(lane, &lane->client->queue->waiting, awaits_start);
    if (!job)
        return false;
    size_t size = primenet_cert_reply_size(job->line.exponent);
    struct http_request request = {
        .url = lane->client->config->primenet.proof_url,
        .path = "proof_get_data/",
        .query = json_pack("{ss}", "aid", job->line.assignment_id),
        .reply_limit = size + ERROR_PAGE_MAX,
        .timeout_seconds = (double)size / SLOWEST_BYTES_PER_SECOND,
    };
    lane_send(lane, request, downloaded);
    return true;
}

const struct step step_cert_start = {"get a CERT's start value", begin_cert_start};
