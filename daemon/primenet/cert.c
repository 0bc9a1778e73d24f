/* The start values of CERT jobs, which are held until they have one. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "daemon/primenet/client.h"

enum { BAD_REPLIES_MAX = 8, ERROR_PAGE_MAX = 1 << 16 };

struct saving {
    struct lane *lane;
    char *folder;
    struct iovec start;
    struct error err;
    int rc;
};

static void save(void *data)
{
    struct saving *saving = data;
    int dir = open(saving->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0) {
        saving->rc = error_sys(&saving->err, errno, "open %s", saving->folder);
        return;
    }
    saving->rc = store_replace(dir, WORK_CERT_START_FILE, NULL, &saving->start, 1, &saving->err);
    close(dir);
}

static void saved(void *data)
{
    struct saving *saving = data;
    struct lane *lane = saving->lane;
    struct job *job = queue_find(lane->daemon, lane->job);
    if (!job) {
        lane_done(lane);
    } else if (saving->rc < 0) {
        lane_fail(lane, "%s", saving->err.text);
    } else {
        job->held = false;
        queue_save(lane->daemon, job, lane_stored, lane);
    }
    free(saving->folder);
    free(saving->start.iov_base);
    free(saving);
}

static bool awaits_start(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return job->held && job->line.type == WORK_CERT && job->place < PLACE_FINISHED;
}

static void refuse(struct lane *lane, struct job *job, const char *reason)
{
    if (++job->bad_replies < BAD_REPLIES_MAX) {
        lane_fail(lane, "%s", reason);
        return;
    }
    log_warning("no start value for %s in %d tries: %s", workline_describe(&job->line).chars,
                BAD_REPLIES_MAX, reason);
    lane->client->cert_at = clock_seconds() + RARE_RETRY_SECONDS;
    queue_give_back(lane->daemon, job, lane_stored, lane);
}

static void downloaded(struct lane *lane, const struct http_reply *reply)
{
    struct job *job = queue_find(lane->daemon, lane->job);
    struct error err;
    if (!job || !awaits_start(lane, job)) {
        lane_done(lane);
    } else if (reply->status == 0 || reply->status >= 500) {
        lane_accepts(lane, reply); /* an outage says nothing about this job */
    } else if (reply->failure) {
        refuse(lane, job, reply->failure);
    } else if (primenet_check_cert_start(reply->body, reply->size, job->line.exponent, &err) < 0) {
        refuse(lane, job, err.text);
    } else {
        size_t size = reply->size - MD5_DIGITS;
        struct saving *saving = memory_new(1, sizeof *saving);
        *saving =
            (struct saving){lane, queue_path(lane->daemon, job, "."), {memory_new(size, 1), size}};
        memcpy(saving->start.iov_base, reply->body + MD5_DIGITS, size);
        daemon_offload(lane->daemon, save, saved, saving);
    }
}

static bool begin_cert_start(struct lane *lane)
{
    const struct job *job = lane_pick(lane, &lane->daemon->queue.waiting, awaits_start);
    if (!job)
        return false;
    size_t size = primenet_cert_reply_size(job->line.exponent);
    struct http_request request = {
        .url = lane->daemon->config.primenet.proof_url,
        .path = "proof_get_data/",
        .query = json_pack("{ss}", "aid", job->line.assignment_id),
        .reply_limit = size + ERROR_PAGE_MAX,
        .timeout_seconds = (double)size / SLOWEST_BYTES_PER_SECOND,
    };
    lane_send(lane, request, downloaded);
    return true;
}

const struct step step_cert_start = {"get a CERT's start value", begin_cert_start};
