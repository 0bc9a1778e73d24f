#include "base/spool.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"

enum { ROOM_BYTES = 1 << 20, URGENT_ROOM_BYTES = 2 * ROOM_BYTES };

struct entry {
    STAILQ_ENTRY(entry) link;
    size_t size;
    char text[];
};

/* The lock guards the list, and is never held during a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, entry) waiting = STAILQ_HEAD_INITIALIZER(waiting);

static atomic_bool started;
static atomic_size_t unwritten_bytes;
static _Atomic uint64_t lost;
static void (*loss_teller)(uint64_t count);

/* Returns whether it was all written. */
static bool write_out(const char *text, size_t size)
{
    while (size) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written >= 0) {
            text += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) { /* another user of the stream has made it non-blocking */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static struct entry *await_entry(void)
{
    pthread_mutex_lock(&lock);
    while (STAILQ_EMPTY(&waiting))
        pthread_cond_wait(&filled, &lock);
    struct entry *entry = STAILQ_FIRST(&waiting);
    STAILQ_REMOVE_HEAD(&waiting, link);
    pthread_mutex_unlock(&lock);
    return entry;
}

static void *write_for_ever(void *unused)
{
    pthread_setname_np(pthread_self(), "log");
    uint64_t told = 0;
    for (;;) {
        struct entry *entry = await_entry();
        bool is_last = unwritten_bytes == entry->size;
        if (!write_out(entry->text, entry->size)) {
            lost++;
        } else if (is_last && lost > told) {
            uint64_t untold = lost - told;
            told += untold;
            loss_teller(untold);
        }
        unwritten_bytes -= entry->size;
        free(entry);
    }
    return unused;
}

void spool_start(void (*tell_of_loss)(uint64_t count))
{
    pthread_t thread;
    loss_teller = tell_of_loss;
    started = pthread_create(&thread, NULL, write_for_ever, NULL) == 0;
}

void spool_put(const char *text, bool urgent)
{
    const size_t size = strlen(text), room = urgent ? URGENT_ROOM_BYTES : ROOM_BYTES;
    if (!started) {
        write_out(text, size);
        return;
    }
    struct entry *entry = NULL;
    if (unwritten_bytes + size <= room)
        entry = malloc(sizeof *entry + size + 1);
    if (!entry) {
        lost++;
        return;
    }
    entry->size = size;
    memcpy(entry->text, text, size + 1);
    unwritten_bytes += size;

    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&waiting, entry, link);
    pthread_cond_signal(&filled);
    pthread_mutex_unlock(&lock);
}

void spool_flush(double seconds)
{
    const double deadline = clock_seconds() + seconds;
    while (unwritten_bytes && clock_seconds() < deadline)
        clock_sleep(0.001);
}

uint64_t spool_count_lost(void)
{
    return lost;
}
