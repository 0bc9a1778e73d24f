#include "daemon/folder/mirror.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/folder/worktodo.h"

#define NOTE "folder_lines"

static const char objection[] = "its line has left " WORKTODO_FILE;

struct additions {
    struct job **jobs;
    size_t count;
};

static json_t *keys_of(const struct job *job)
{
    return json_object_get(job->notes, NOTE);
}

/* Whoever put the line there wants its result. */
static void note_key(struct job *job, const char *key)
{
    job_approve(job);
    if (!keys_of(job))
        json_object_set_new(job->notes, NOTE, json_object());
    json_object_set_new(keys_of(job), key, json_integer(0));
}

static void remove_keys_of(json_t *keys, const struct job *job)
{
    const char *key;
    json_t *value;
    json_object_foreach (keys_of(job), key, value)
        json_object_del(keys, key);
}

json_t *mirror_finished(struct mirror *mirror, size_t count, bool spares_undone)
{
    if (spares_undone) {
        json_object_clear(mirror->taken);
        mirror->is_behind = true;
    }
    json_t *finished = json_copy(mirror->taken);
    const struct job *job = TAILQ_FIRST(&mirror->queue->outbox);
    for (size_t i = 0; job && i < count; i++, job = TAILQ_NEXT(job, link))
        if (job->results || !spares_undone)
            json_object_update(finished, keys_of(job));
    for (; job; job = TAILQ_NEXT(job, link))
        remove_keys_of(finished, job);
    TAILQ_FOREACH (job, &mirror->queue->waiting, link)
        remove_keys_of(finished, job);
    return finished;
}

static bool has_key_among(const struct job *job, const json_t *keys)
{
    const char *key;
    json_t *value;
    json_object_foreach (keys_of(job), key, value) {
        if (json_object_get(keys, key))
            return true;
    }
    return false;
}

static bool has_job(const struct queue *queue, const struct workline *line, const char *key)
{
    const struct job *job = queue_first_of_number(queue, line->exponent);
    for (; job; job = queue_next_of_number(job))
        if (json_object_get(keys_of(job), key))
            return true;
    return false;
}

/* A line comes back in another spelling when AutoPrimeNet has reserved it, or changed its fields.
 */
static void stand_for(struct queue *queue, struct job *job, const struct workline *line,
                      const char *key, const json_t *keys)
{
    bool takes_id = !*job->line.assignment_id || (keys_of(job) && !has_key_among(job, keys));
    note_key(job, key);
    if (job->objection && strcmp(job->objection, objection) == 0)
        queue_hold(queue, job, NULL, NULL, NULL);
    struct workline noted = job->line;
    if (takes_id && *line->assignment_id) {
        memcpy(noted.assignment_id, line->assignment_id, sizeof noted.assignment_id);
        noted.may_reserve = false;
    }
    queue_set_line(queue, job, &noted, NULL, NULL);
}

static void add_job(struct queue *queue, struct additions *additions, const struct workline *line,
                    const char *key)
{
    struct job *job = job_new(line);
    job->id = queue_take_id(queue);
    job->held = work_kind_of(line->type)->needs_start_value;
    job->tray = TRAY_QUEUED;
    note_key(job, key);
    queue_enroll(queue, job); /* for the lines after it to see */
    additions->jobs = memory_grow(additions->jobs, additions->count, sizeof(struct job *));
    additions->jobs[additions->count++] = job;
}

/* Returns whether the line is dealt with, and need not be looked at again. */
static bool take_line(struct queue *queue, const char *key, const json_t *keys,
                      struct additions *additions)
{
    struct workline line;
    struct error err;
    if (workline_parse(key, &line, &err) <= 0)
        return false;
    if (has_job(queue, &line, key))
        return true;

    struct remainder left = remainder_of(&line);
    const struct cover cover = queue_subtract(queue, &left);
    struct job *coverer = queue_find(queue, cover.job);
    if (left.covered == COVERS_ALL && !cover.is_done) {
        if (!coverer || coverer->is_local) /* it is still being added, or gives us no result */
            return false;
        stand_for(queue, coverer, &line, key, keys);
        return true;
    }

    struct workline lines[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&left, lines);
    if (count && queue_check_room(queue, &line, &err) < 0)
        return false;
    for (size_t i = 0; i < count; i++)
        add_job(queue, additions, &lines[i], key);
    return true;
}

/* A pin changes only with the line's heading, so that `owlctl move` holds. */
static void follow_heading(const struct mirror *mirror, struct job *job, const json_t *keys)
{
    const char *key;
    json_t *noted;
    json_object_foreach (keys_of(job), key, noted) {
        json_t *worker = json_object_get(keys, key);
        if (!worker || json_integer_value(worker) == json_integer_value(noted))
            continue;
        json_object_iter_set_new(keys_of(job), json_object_key_to_iter(key), json_copy(worker));
        cards_pin_to_worker(mirror->cards, job, json_integer_value(worker));
        if (job->list) /* or else it is yet to be stored */
            queue_save(mirror->queue, job, NULL, NULL);
    }
}

/* A line may be missing by mistake, which must not cost days of work. */
static void let_go_of_unwanted(struct queue *queue, const json_t *keys)
{
    long long dropped = 0;
    for (struct job *job = TAILQ_FIRST(&queue->waiting), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (!json_object_size(keys_of(job)) || !job_is_waiting(job))
            continue;
        if (has_key_among(job, keys) || job_has_verdict(job))
            continue;
        json_object_clear(keys_of(job));
        if (job_has_begun(job)) {
            log_warning("%s is held: %s", workline_describe(&job->line).chars, objection);
            queue_hold(queue, job, objection, NULL, NULL);
        } else {
            queue_drop(queue, job, NULL, NULL);
            dropped++;
        }
    }
    if (dropped)
        log_info("dropped %s no longer in " WORKTODO_FILE, text_count(dropped, "job").chars);
}

/* A completion. */
static void on_added(void *data, const struct error *err)
{
    struct mirror *mirror = data;
    mirror->is_adding = false;
    if (err) { /* their lines are not to pass for finished */
        json_object_clear(mirror->taken);
        mirror->is_behind = true;
    }
}

void mirror_update(struct mirror *mirror, json_t *keys)
{
    struct queue *queue = mirror->queue;
    if (!queue_is_all_in_memory(queue)) /* a line may have its job among the rest */
        return;
    struct additions additions = {0};
    json_t *taken = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (keys, key, value) {
        if (json_object_get(mirror->taken, key) || take_line(queue, key, keys, &additions))
            json_object_set_new(taken, key, json_true());
    }
    mirror->is_behind = json_object_size(taken) < json_object_size(keys);
    json_decref(mirror->taken);
    mirror->taken = taken;

    let_go_of_unwanted(queue, keys);
    struct job *job;
    TAILQ_FOREACH (job, &queue->waiting, link)
        if (job_is_waiting(job))
            follow_heading(mirror, job, keys);
    for (size_t i = 0; i < additions.count; i++)
        follow_heading(mirror, additions.jobs[i], keys);
    if (additions.count) {
        mirror->is_adding = true;
        queue_add(queue, additions.jobs, additions.count, on_added, mirror);
    }
    free(additions.jobs);
}
