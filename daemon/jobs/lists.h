/* lists.h: the queue as it is in memory. sync.h makes the disk agree with it, and queue.h has the
 * changes that the rest of the daemon makes. For the loop thread. */
#pragma once

#include "daemon/jobs/state.h"
#include "daemon/report/events.h"

enum { QUEUE_MAX = 1000000, OUTBOX_WINDOW = 2000 };

struct queue {
    struct loop *loop;
    const struct config *config;
    struct state *state;
    struct events *events;

    /* Takes a job off the GPU that has it, if any. */
    void (*stop_job)(void *stop_data, struct job *job);
    void *stop_data;

    /* Hears of a job's new result lines, to draw the consequences for the rest. It may be NULL. */
    void (*on_news)(struct queue *queue, struct job *job, const json_t *lines);
    void *news_data; /* for its use */

    struct job_list waiting; /* queued and running, in the order that they are run */
    size_t waiting_count;
    uint64_t revision; /* rises when it may hold something new for a GPU */
    uint64_t reserved; /* bytes of disk */
    uint64_t top_rank;
    bool is_reordered; /* since the scheduler last looked */

    /* Durably finished, oldest first. One without results is an assignment to give back. Only about
     * `outbox_window` are in memory; the rest follow as these go. */
    struct job_list outbox;
    size_t outbox_window;
    size_t outbox_count;                  /* in all */
    size_t refused_count, withheld_count; /* set aside, on the disk */
    bool has_passed_over;                 /* a job that cannot be read */

    /* Durably out of the outbox. The history files them, and then calls queue_discard. */
    struct job_list retired;

    /* The rest is the queue's own. */
    uint64_t next_id, last_put_ahead;
    void *by_id;       /* a tsearch tree of the jobs in both lists */
    void *by_exponent; /* one of numbers, each with all its jobs that are in memory */
    size_t adding_count;
    struct id_list backlog; /* of the outbox; those from backlog_next on are not in memory */
    size_t backlog_next;
    size_t outbox_loaded;
    bool loading;
    size_t writes, finishing; /* changes in flight, and those of them that free disk space */
    LIST_HEAD(, job) failures;
    struct error failure;
    double next_retry;
    uint64_t failed_writes; /* since start-up */
};

/* Empties the lists of a queue that has been handed the fields before them. */
void queue_init(struct queue *queue);

/* In either list, or NULL. */
struct job *queue_find(struct queue *queue, uint64_t id);

/* The jobs of one Mersenne number that are in either list, oldest first. */
struct job *queue_first_of_number(const struct queue *queue, uint64_t exponent);
struct job *queue_next_of_number(const struct job *job);

/* The first of all its jobs in memory, with those that are on their way into a list or out of one.
 * The rest follow by number_link. */
struct job *queue_all_of_number(const struct queue *queue, uint64_t exponent);

/* Whether a job of the number is being added, and so is in no list yet. */
bool queue_is_adding(const struct queue *queue, uint64_t exponent);

/* Makes a job known under its number, as adding it does too. */
void queue_enroll(struct queue *queue, struct job *job);

/* Calls on_news, if there is one. */
void queue_tell_news(struct queue *queue, struct job *job, const json_t *lines);

/* Frees a job that is in no list. */
void queue_discard(struct queue *queue, struct job *job);

/* An id for a job whose folder the caller fills before adding it: see state_open_scratch. */
uint64_t queue_take_id(struct queue *queue);

/* Leaves a job that nothing has touched on the disk, and frees it. */
void queue_forget(struct queue *queue, struct job *job);

/* Moves a waiting job up. The caller saves it. */
void queue_set_rank(struct queue *queue, struct job *job, uint64_t rank);

/* For a job that has stopped running: those that were put first meanwhile go ahead of it. */
void queue_give_way(struct queue *queue, struct job *job);

/* Puts the job in the list that suits its tray. */
void queue_link(struct queue *queue, struct job *job);
void queue_unlink(struct queue *queue, struct job *job);

/* Whether no part of the outbox is only on the disk. */
bool queue_is_all_in_memory(const struct queue *queue);

bool queue_outbox_is_crowded(const struct queue *queue);

/* Leaves a job of the outbox on the disk until there is room for it in memory, and frees it. */
void queue_shelve(struct queue *queue, struct job *job);

/* Makes the job's reservation of disk space agree with its tray. */
void queue_reserve(struct queue *queue, struct job *job);
