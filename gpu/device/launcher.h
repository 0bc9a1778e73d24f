/* launcher.h: queues many short kernels at little cost to the CPU, through one of two drivers.
 * Both take OpenCL C. A buffer or a kernel serves only the launcher that made it, though a
 * buffer may pass to the same launcher of another channel. */
#pragma once

#include "gpu/device/device.h"

struct buffer;
struct kernel;

struct argument {
    const void *value;
    size_t size;
};

#define ARGUMENT(value) ((struct argument){&(value), sizeof(value)})
#define BUFFER(buffer) ((struct argument){&(buffer), sizeof(void *)})

enum { MAX_ARGUMENTS = 256, MAX_REGISTERS = 255 };

struct launch {
    struct kernel *kernel;
    size_t groups, threads;
    const struct argument *arguments;
    size_t count;
    /* These two need the extended launcher. A launch that overlaps may start as soon as the one
     * before it allows, as it waits for its inputs itself. A kernel finds `local_memory` bytes for
     * its group at LAUNCH_LOCAL_MEMORY(), beside what it declares. */
    bool overlaps;
    size_t local_memory;
};

/* Bytes that move between a buffer and the host while the caller does other things. */
struct transfer {
    struct buffer *buffer;
    size_t offset, size; /* in the buffer; a size of 0 moves nothing */
    void *host;
};

/* A launch with its input and output, for work whose results are read while more of it is queued.
 * It runs on one of a few side queues, each in order, but in no order with any other queue. */
struct side_launch {
    unsigned queue; /* below SIDE_QUEUES */
    struct transfer input;
    struct launch launch;
    struct transfer output;
};

enum { SIDE_QUEUES = 2 };

struct side_event;

/* Launches that are queued again and again, each time for the cost of one. */
struct recording;

/* Each thing queued starts once those before it have ended, unless it is a launch that overlaps. */
struct launcher {
    struct device *device;

    /* As device_buffer. */
    struct buffer *(*allocate)(struct launcher *, size_t size, const void *data, struct error *);
    /* The buffer may be NULL, or in use by queued work. */
    void (*release)(struct launcher *, struct buffer *);
    int (*copy)(struct launcher *, struct buffer *out, struct buffer *in, size_t size,
                struct error *);
    /* These two sleep until the queue is empty. */
    int (*read)(struct launcher *, void *out, struct buffer *in, size_t size, struct error *);
    int (*write)(struct launcher *, struct buffer *out, const void *in, size_t size,
                 struct error *);

    /* Any thread may call these two. `registers` limits a thread's, where a compiler allows it. */
    struct kernel *(*build)(struct launcher *, const char *source, const char *name,
                            unsigned registers, struct error *);
    void (*discard)(struct launcher *, struct kernel *);

    /* Sleeps while too many launches wait. */
    int (*launch)(struct launcher *, const struct launch *, struct error *);
    /* Returns as soon as the queue is empty, for which it may spin. */
    int (*finish)(struct launcher *, struct error *);

    /* Only the extended launcher records. From `record` to `end_recording`, launches are kept in
     * place of being queued, and nothing else may be called. */
    int (*record)(struct launcher *, struct error *);
    struct recording *(*end_recording)(struct launcher *, struct error *);
    /* Queues it so many times, and sleeps until the call before has ended. */
    int (*replay)(struct launcher *, struct recording *, unsigned times, struct error *);
    void (*forget)(struct launcher *, struct recording *);

    /* Only the OpenCL launcher runs side launches. The host memory of a side launch is in use until
     * its event is given to `collect`, which sleeps until the side launch has ended, and frees it.
     */
    struct side_event *(*send)(struct launcher *, const struct side_launch *, struct error *);
    int (*collect)(struct launcher *, struct side_event *, struct error *);

    void (*close)(struct launcher *);
};

/* Drivers spin once their own queue is full, so a launcher sleeps before it is: at two batches. */
enum { LAUNCH_BATCH = 256 };

struct launcher *opencl_launcher_new(struct device *device);
