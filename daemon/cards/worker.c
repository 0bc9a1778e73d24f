#include "daemon/cards/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "daemon/cards/foreman.h"
#include "gpu/device/launcher.h"

enum { PROBE_BYTES = 1 << 20 };

struct worker {
    struct worker_setup setup;
    struct desk desk;
    int dead_end; /* a descriptor that is no folder */
};

static int try_device(struct device *device, struct error *err)
{
    struct launcher *launcher = device->opencl;
    struct buffer *probe = launcher->allocate(launcher, PROBE_BYTES, NULL, err);
    if (!probe)
        return -1;
    launcher->release(launcher, probe);
    return 0;
}

/* The caller closes the device, also after a failure. */
static int open_device(struct worker_setup *setup, struct device **device, struct error *err)
{
    if (setup->after_failure && devices_find_again(&setup->device, err) < 0)
        return -1;
    *device = device_open(&setup->device.info, setup->cache_dir, err);
    if (!*device)
        return -1;
    if (!setup->after_failure)
        return 0;
    (*device)->has_failed = true;
    return try_device(*device, err);
}

static void *worker_main(void *data)
{
    struct worker *worker = data;
    struct desk *desk = &worker->desk;
    struct workplace place = {desk, NULL, worker->setup.state, worker->setup.device.number};
    struct error err;
    steps_name_thread(place.gpu_number);
    desk_begin_device_call(desk);
    if (open_device(&worker->setup, &place.device, &err) == 0) {
        desk_set_phase(desk, WORKER_WORKING);
        foreman_work(&place);
    } else {
        desk_fail(desk, &err);
    }
    desk_begin_device_call(desk);
    device_close(place.device);
    desk_set_phase(desk, WORKER_ENDED);
    return NULL;
}

struct worker *worker_start(const struct worker_setup *setup, struct error *err)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    worker->setup = *setup;
    desk_init(&worker->desk, setup->loop);
    worker->dead_end = open("/dev/null", O_RDONLY | O_CLOEXEC);
    pthread_t thread;
    int code = errno;
    if (worker->dead_end >= 0)
        code = pthread_create(&thread, NULL, worker_main, worker);
    if (worker->dead_end >= 0 && code == 0) {
        pthread_detach(thread);
        return worker;
    }
    error_sys(err, code, "start a thread");
    worker_free(worker);
    return NULL;
}

void worker_give(struct worker *worker, struct turn *turn)
{
    desk_give(&worker->desk, turn);
}

bool worker_withdraw(struct worker *worker, struct turn *turn)
{
    return desk_withdraw(&worker->desk, turn);
}

void worker_recall(struct worker *worker, struct turn *turn)
{
    desk_recall(&worker->desk, turn);
}

void worker_cancel(struct worker *worker, struct turn *turn)
{
    desk_cancel(&worker->desk, turn, worker->dead_end);
}

void worker_stop(struct worker *worker)
{
    desk_stop(&worker->desk);
}

struct turn *worker_collect(struct worker *worker)
{
    return desk_collect(&worker->desk);
}

void worker_look(struct worker *worker, struct worker_view *view)
{
    desk_look(&worker->desk, view);
}

void worker_look_at(struct worker *worker, const struct turn *turn, struct turn_view *view)
{
    desk_look_at(&worker->desk, turn, view);
}

void worker_free(struct worker *worker)
{
    desk_clear(&worker->desk);
    close(worker->dead_end);
    free(worker);
}
