/* queue.h: the daemon's jobs, and their way through the state directory. For the loop thread.
 *
 * A change takes effect in memory at once, and reaches the disk from the thread pool. Its `done`,
 * which may be NULL, is called later from the loop: with NULL once the change is durable, or with
 * the first error, after which the queue keeps trying by itself. A job may be freed whenever the
 * loop turns, so keep its id and not its address. */
#pragma once

#include "daemon/jobs/state.h"

struct daemon;

enum { QUEUE_MAX = 1000000, OUTBOX_WINDOW = 2000 };

typedef void queue_done(void *data, const struct error *err);

struct queue {
    struct job_list waiting; /* queued and running, in the order that they are run */
    size_t waiting_count;

    /* Durably finished, oldest first. One without results is an assignment to give back. Only about
     * OUTBOX_WINDOW are in memory, and none without a PrimeNet user; the rest follow as these go.
     */
    struct job_list outbox;
    size_t outbox_count;  /* in all */
    size_t refused_count; /* on the disk */

    /* The rest is the queue's own. */
    uint64_t next_id;
    void *by_id;            /* a tsearch tree of the jobs in both lists */
    json_t *by_line;        /* how many waiting jobs each line has */
    struct id_list backlog; /* of the outbox; those from backlog_next on are not in memory */
    size_t backlog_next;
    size_t outbox_loaded;
    bool loading;
    size_t writes, finishing; /* changes in flight, and those of them that free disk space */
    LIST_HEAD(, job) failures;
    struct error failure;
};

/* At start-up, when it may block. A job that cannot be read is left alone, with a notice. */
int queue_load(struct daemon *daemon, struct error *err);

/* Tells the operator of a job that cannot be read. */
void queue_pass_over(struct daemon *daemon, uint64_t id, const struct error *err);

/* Brings more of the outbox into memory, if there is room. */
void queue_fill_outbox(struct daemon *daemon);

/* Tries again the changes that the disk refused. */
void queue_retry(struct daemon *daemon);

/* In either list, or NULL. */
struct job *queue_find(struct daemon *daemon, uint64_t id);

/* Returns 0 if the line may be added: owld can run it, it is not waiting already, and there is
 * room. Otherwise it says why not. */
int queue_check(struct daemon *daemon, const struct workline *line, struct error *err);

/* An id for a job whose folder the caller fills before adding it: see state_open_scratch. */
uint64_t queue_take_id(struct daemon *daemon);

/* Takes over the jobs, though not the array, and at once gives an id to each that has none. One
 * with results goes to the outbox. Unlike other changes, they appear only once they are durable,
 * and an error is final: none of them was added. */
void queue_add(struct daemon *daemon, struct job **jobs, size_t count, queue_done *done,
               void *data);

void queue_save(struct daemon *daemon, struct job *job, queue_done *done, void *data);

/* As to set its assignment id. It saves the job. */
void queue_set_line(struct daemon *daemon, struct job *job, const struct workline *line,
                    queue_done *done, void *data);

/* Stops a job that has no results if it runs, and deletes it with all its files. */
void queue_drop(struct daemon *daemon, struct job *job, queue_done *done, void *data);

/* Stops a waiting job if it runs, deletes its work, and leaves it in the outbox to be given back.
 */
void queue_give_back(struct daemon *daemon, struct job *job, queue_done *done, void *data);

/* Takes a job out of the outbox for good; its result lines stay. With a NULL `refusal` the server
 * has all it needs, and the proof is deleted unless the number is prime or beyond PrimeNet's range.
 * Otherwise every file is kept, status shows the reason, and the hook runs. */
void queue_retire(struct daemon *daemon, struct job *job, const char *refusal, queue_done *done,
                  void *data);

/* The path of a file in the job's folder, for the thread pool. A held job and one in the outbox
 * stay where they are until the caller moves them. The caller frees it. */
char *queue_path(const struct daemon *daemon, const struct job *job, const char *file);

/* Moves the job to PLACE_RUNNING, or with its results to PLACE_FINISHED. */
void queue_move(struct daemon *daemon, struct job *job, enum job_place place);

/* Whether the disk has all of the job's changes. */
bool queue_is_durable(const struct job *job);

/* Leaves a job that nothing has touched on the disk, and frees it. */
void queue_forget(struct daemon *daemon, struct job *job);
