/* Proof uploads. Each attempt asks the server which bytes it lacks, and sends them a chunk at a
 * time; only one chunk is ever in memory. */
#include "daemon/primenet/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/log.h"
#include "daemon/config/url.h"
#include "daemon/primenet/cert_fetch.h"
#include "daemon/primenet/proof_file.h"
#include "daemon/primenet/receipt.h"
#include "daemon/primenet/report.h"

enum {
    CHUNK_BYTES = 2 << 20,
    REFUSALS_MAX = 20, /* hours of back-off */
    STATUS_BAD_REQUEST = 400,
    STATUS_NOT_YOURS = 401,
    STATUS_ALREADY_UPLOADED = 409,
};

static void finish(struct lane *lane, const char *refusal)
{
    struct job *job = client_job(lane);
    lane->client->upload.job = 0;
    if (!job) {
        lane_done(lane);
        return;
    }
    if (!refusal) {
        log_info("uploaded the proof of M%" PRIu64, job->line.exponent);
        cert_fetch_repay(lane->client);
    }
    report_retire(lane, job, refusal);
}

static bool is_as_reported(const struct job *job, const struct proof_part *whole)
{
    const json_t *last = job_last_result(job);
    return strcasecmp(whole->md5, field_text(json_object_get(last, "proof"), "md5")) == 0;
}

static void hashed(struct lane *lane, const struct proof_part *whole, const struct error *err)
{
    struct upload *upload = &lane->client->upload;
    const struct job *job = client_job(lane);
    if (err && err->code != ENOENT) {
        lane_fail(lane, "%s", err->text);
    } else if (err || !job || !is_as_reported(job, whole)) {
        finish(lane, "the proof file is missing or damaged");
    } else {
        memcpy(upload->md5, whole->md5, sizeof upload->md5);
        upload->size = whole->size;
        upload->first = 0;
        upload->job = job->id;
        lane_continue(lane);
    }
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

static void send_chunk(struct lane *lane, const struct proof_part *chunk, const struct error *err)
{
    struct upload *upload = &lane->client->upload;
    if (err) {
        upload->job = 0; /* to be checked again */
        lane_fail(lane, "%s", err->text);
        return;
    }
    uint64_t rate = lane->client->config->primenet.upload_rate;
    uint64_t slowest = SLOWEST_BYTES_PER_SECOND;
    if (rate && rate < slowest)
        slowest = rate;
    struct http_request request = {
        .url = upload->url,
        .query = json_pack("{ss sI sI ss}", "FileMD5", upload->md5, "DataOffset",
                           (json_int_t)chunk->offset, "DataSize", (json_int_t)chunk->size,
                           "DataMD5", chunk->md5),
        .part = {"Data", NULL, chunk->bytes, chunk->size},
        .timeout_seconds = (double)chunk->size / (double)slowest,
        .bytes_per_second = rate,
    };
    lane_send(lane, request, chunk_answered);
}

/* Whether to leave the job to the operator, after this answer to the offer of its proof. */
static bool is_hopeless(struct job *job, int status)
{
    if (status != STATUS_NOT_YOURS && status != STATUS_BAD_REQUEST)
        return false;
    job->bad_replies++;
    return *receipt_doubt(job) || job->bad_replies >= REFUSALS_MAX;
}

static void offer_answered(struct lane *lane, const struct http_reply *reply)
{
    struct upload *upload = &lane->client->upload;
    struct job *job = client_job(lane);
    struct primenet_upload answer;
    if (!read_answer(lane, reply, &answer))
        return;
    free(upload->url);
    upload->url = url_confine(answer.url, lane->client->config->primenet.proof_url);
    bool has_it = answer.state == UPLOAD_COMPLETE || answer.status == STATUS_ALREADY_UPLOADED;
    if (!job || (has_it && !receipt_lacks_last(job))) {
        finish(lane, NULL);
    } else if (has_it) {
        finish(lane, "its proof is there already"); /* any test of the number makes the same one */
    } else if (is_hopeless(job, answer.status)) {
        struct error refusal;
        error_set(&refusal, ERROR_INPUT, "its proof drew status %d, %s", answer.status,
                  answer.detail);
        finish(lane, refusal.text);
    } else if (answer.state == UPLOAD_REFUSED) {
        lane_fail(lane, "status %d, %s", answer.status, answer.detail);
    } else if (!upload->url) {
        lane_fail(lane, "the server sends it outside the domain of proof_url");
    } else {
        aim_at(upload, &answer);
        lane_continue(lane);
    }
}

static void offer(struct lane *lane, const struct job *job)
{
    const struct upload *upload = &lane->client->upload;
    const char *account = receipt_account(job);
    if (!*account)
        account = lane->client->account.user;
    if (!*account)
        account = lane->client->config->user;
    struct http_request request = {
        .url = lane->client->config->primenet.proof_url,
        .path = "proof_upload/",
        .query = json_pack("{ss sI sI ss}", "UserID", account, "Exponent",
                           (json_int_t)job->line.exponent, "FileSize", (json_int_t)upload->size,
                           "FileMD5", upload->md5),
    };
    lane_send(lane, request, offer_answered);
}

/* The server refuses a tiny chunk, so the last may be half as large again. */
static uint64_t next_chunk_size(const struct upload *upload)
{
    uint64_t missing = upload->last - upload->first + 1;
    return missing < CHUNK_BYTES * 3 / 2 ? missing : CHUNK_BYTES;
}

static bool awaits_upload(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return receipt_awaits_upload(job) && !client_is_tf1g(job);
}

static bool begin_upload(struct lane *lane)
{
    struct upload *upload = &lane->client->upload;
    struct job *job = queue_find(lane->client->queue, upload->job);
    bool goes_on = job && upload->flowing;
    upload->flowing = false;
    if (goes_on) {
        lane->job = job->id;
        proof_file_read(lane, job, upload->first, next_chunk_size(upload), send_chunk);
        return true;
    }

    job = lane_pick(lane, &lane->client->queue->outbox, awaits_upload);
    if (!job)
        return false;
    if (job->id == upload->job) {
        offer(lane, job);
    } else {
        upload->job = 0;
        proof_file_hash(lane, job, hashed);
    }
    return true;
}

const struct step step_upload = {"upload a proof", begin_upload};
