/* Proof uploads. Each attempt asks the server which bytes it lacks, and sends them a chunk at a
 * time; only one chunk is ever in memory. */
#include "daemon/primenet/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/config/url.h"
#include "daemon/primenet/outbox.h"

enum {
    CHUNK_BYTES = 2 << 20,
    REFUSALS_MAX = 20, /* hours of back-off */
    STATUS_BAD_REQUEST = 400,
    STATUS_NOT_YOURS = 401,
    STATUS_ALREADY_UPLOADED = 409,
};

/* One reading of the proof, on the thread pool. */
struct reading {
    struct lane *lane;
    char *path;
    uint64_t offset, size;
    char *bytes;
    char md5[MD5_DIGITS + 1];
    struct error err;
    int rc;
};

static void read_chunk(void *data)
{
    struct reading *reading = data;
    int fd = open(reading->path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : pread(fd, reading->bytes, reading->size, (off_t)reading->offset);
    if (count == (ssize_t)reading->size)
        md5_of_bytes(reading->bytes, reading->size, reading->md5);
    else
        reading->rc = error_sys(&reading->err, count < 0 ? errno : EIO, "read the proof");
    if (fd >= 0)
        close(fd);
}

static void read_whole(void *data)
{
    struct reading *reading = data;
    FILE *file = fopen(reading->path, "re");
    if (!file || md5_of_stream(file, reading->md5, &reading->size) < 0)
        reading->rc = error_sys(&reading->err, errno, "read the proof");
    if (file)
        fclose(file);
}

static void start_reading(struct lane *lane, const struct job *job, uint64_t size,
                          void (*work)(void *data), void (*done)(void *data))
{
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = (struct reading){lane, queue_path(lane->client->queue, job, WORK_PROOF_FILE),
                                lane->client->upload.first, size, memory_new(size + 1, 1)};
    loop_offload(lane->client->loop, work, done, reading);
}

static void reading_free(struct reading *reading)
{
    free(reading->path);
    free(reading->bytes);
    free(reading);
}

static void finish(struct lane *lane, const char *refusal)
{
    struct job *job = queue_find(lane->client->queue, lane->job);
    lane->client->upload.job = 0;
    if (!job) {
        lane_done(lane);
        return;
    }
    if (!refusal) {
        log_info("uploaded the proof of M%" PRIu64, job->line.exponent);
        lane->client->certs_owed++;
    }
    outbox_close(lane, job, refusal);
}

static void checked(void *data)
{
    struct reading *reading = data;
    struct lane *lane = reading->lane;
    struct upload *upload = &lane->client->upload;
    if (reading->rc < 0 && reading->err.code != ENOENT) {
        lane_fail(lane, "%s", reading->err.text);
    } else if (reading->rc < 0 || strcasecmp(reading->md5, upload->md5) != 0) {
        finish(lane, "the proof file is missing or damaged");
    } else {
        memcpy(upload->md5, reading->md5, sizeof upload->md5);
        upload->size = reading->size;
        upload->first = 0;
        upload->job = lane->job;
        lane_continue(lane);
    }
    reading_free(reading);
}

/* Returns false if the lane has failed. The body counts, whatever the HTTP status. */
static bool read_answer(struct lane *lane, const struct http_reply *reply,
                        struct primenet_upload *answer)
{
    struct error err;
    uint64_t size = lane->client->upload.size;
    if (!reply->failure && primenet_parse_upload(reply->body, reply->size, size, answer, &err) == 0)
        return true;
    if (lane_accepts(lane, reply))
        lane_fail(lane, "%s", err.text);
    return false;
}

static void aim_at(struct upload *upload, const struct primenet_upload *answer)
{
    upload->first = answer->first;
    upload->last = answer->last;
    upload->flowing = true;
}

static void chunk_answered(struct lane *lane, const struct http_reply *reply)
{
    struct upload *upload = &lane->client->upload;
    struct primenet_upload answer;
    if (!read_answer(lane, reply, &answer))
        return;
    if (answer.state == UPLOAD_COMPLETE) {
        finish(lane, NULL);
    } else if (answer.state == UPLOAD_REFUSED) {
        lane_fail(lane, "status %d, %s", answer.status, answer.detail);
    } else if (answer.first <= upload->first) {
        lane_fail(lane, "the server keeps asking for the same bytes");
    } else {
        aim_at(upload, &answer);
        lane_done(lane);
    }
}

static void send_chunk(void *data)
{
    struct reading *reading = data;
    struct lane *lane = reading->lane;
    const struct upload *upload = &lane->client->upload;
    if (reading->rc < 0) {
        lane_fail(lane, "%s", reading->err.text);
    } else {
        uint64_t rate = lane->client->config->primenet.upload_rate;
        double slowest = fmin(rate ? (double)rate : INFINITY, SLOWEST_BYTES_PER_SECOND);
        struct http_request request = {
            .url = upload->url,
            .query = json_pack("{ss sI sI ss}", "FileMD5", upload->md5, "DataOffset",
                               (json_int_t)reading->offset, "DataSize", (json_int_t)reading->size,
                               "DataMD5", reading->md5),
            .part = {"Data", NULL, reading->bytes, reading->size},
            .timeout_seconds = (double)reading->size / slowest,
            .bytes_per_second = rate,
        };
        lane_send(lane, request, chunk_answered);
    }
    reading_free(reading);
}

/* Whether to leave the job to the operator, after this answer to the offer of its proof. */
static bool is_hopeless(struct job *job, int status)
{
    if (status == STATUS_NOT_YOURS && outbox_is_in_doubt(job))
        return true;
    return (status == STATUS_NOT_YOURS || status == STATUS_BAD_REQUEST) &&
           ++job->bad_replies >= REFUSALS_MAX;
}

static void offer_answered(struct lane *lane, const struct http_reply *reply)
{
    struct upload *upload = &lane->client->upload;
    struct job *job = queue_find(lane->client->queue, lane->job);
    struct primenet_upload answer;
    if (!read_answer(lane, reply, &answer))
        return;
    free(upload->url);
    upload->url = url_confine(answer.url, lane->client->config->primenet.proof_url);
    if (!job || answer.state == UPLOAD_COMPLETE || answer.status == STATUS_ALREADY_UPLOADED) {
        finish(lane, NULL);
    } else if (is_hopeless(job, answer.status)) {
        struct error refusal;
        error_set(&refusal, ERROR_INPUT, "its proof drew status %d, %s", answer.status,
                  answer.detail);
        finish(lane, refusal.text);
    } else if (answer.state == UPLOAD_REFUSED) {
        lane_fail(lane, "status %d, %s", answer.status, answer.detail);
    } else if (!upload->url) {
        lane_fail(lane, "the server sends it to a host other than that of proof_url");
    } else {
        aim_at(upload, &answer);
        lane_continue(lane);
    }
}

static void offer(struct lane *lane, const struct job *job)
{
    const struct upload *upload = &lane->client->upload;
    const char *account = outbox_account(job);
    struct http_request request = {
        .url = lane->client->config->primenet.proof_url,
        .path = "proof_upload/",
        .query =
            json_pack("{ss sI sI ss}", "UserID", account ? account : lane->client->config->user,
                      "Exponent", (json_int_t)job->line.exponent, "FileSize",
                      (json_int_t)upload->size, "FileMD5", upload->md5),
    };
    lane_send(lane, request, offer_answered);
}

static bool begin_upload(struct lane *lane)
{
    struct upload *upload = &lane->client->upload;
    struct job *job = upload->flowing ? queue_find(lane->client->queue, upload->job) : NULL;
    upload->flowing = false;
    if (job) {
        /* The server refuses a tiny chunk, so the last may be half as large again. */
        uint64_t missing = upload->last - upload->first + 1;
        lane->job = job->id;
        start_reading(lane, job, missing < CHUNK_BYTES * 3 / 2 ? missing : CHUNK_BYTES, read_chunk,
                      send_chunk);
    } else if (!(job = lane_pick(lane, &lane->client->queue->outbox, outbox_awaits_upload))) {
        return false;
    } else if (job->id == upload->job) {
        offer(lane, job);
    } else {
        const json_t *last = json_array_get(job->results, json_array_size(job->results) - 1);
        const char *md5 = json_string_value(json_object_get(json_object_get(last, "proof"), "md5"));
        snprintf(upload->md5, sizeof upload->md5, "%s", md5 ? md5 : "");
        upload->job = 0;
        start_reading(lane, job, 0, read_whole, checked);
    }
    return true;
}

const struct step step_upload = {"upload a proof", begin_upload};
