#include "gpu/residue/transform/convolution_task.h"

static uint32_t name_buffer(struct packet *packet, struct buffer *buffer)
{
    for (uint32_t i = 0; i < TASK_BUFFERS; i++)
        if (!packet->buffers[i] || packet->buffers[i] == buffer) {
            packet->buffers[i] = buffer;
            return i;
        }
    packet->overflows = true;
    return NO_BUFFER;
}

/* `count` is the task's count of inputs or, once those are complete, of outputs. */
static void add_stretch(struct packet *packet, uint32_t *count, struct task_stretch stretch)
{
    const uint32_t at = packet->task.inputs + packet->task.outputs;
    if (at == TASK_STRETCHES) {
        packet->overflows = true;
        return;
    }
    packet->task.stretches[at] = stretch;
    ++*count;
}

static void add_sequence(struct packet *packet, uint32_t *count, const struct sequence *sequence,
                         uint32_t operand, size_t first_degree)
{
    for (size_t i = 0; i < sequence->stretches; i++) {
        const struct stretch *stretch = &sequence->stretch[i];
        struct batch start = stretch->start;
        if (start.count == 1)
            start = batch_spaced(batch_member(start, 0), 0, 1, 0);
        add_stretch(packet, count,
                    (struct task_stretch){
                        .buffer = name_buffer(packet, start.store->buffer),
                        .operand = operand,
                        .from = (uint32_t)first_degree,
                        .to = (uint32_t)(first_degree + stretch->count),
                        .step = (int32_t)stretch->step,
                        .start = members_of(start),
                    });
        first_degree += stretch->count;
    }
}

static void read_ring(struct packet *packet, const struct slice *slice,
                      const struct sequence *sequence, uint32_t operand)
{
    struct task *task = &packet->task;
    task->source = slice->ring;
    add_sequence(packet, &task->inputs, sequence, operand, 0);
    const uint32_t count = (uint32_t)sequence->count, length = (uint32_t)slice->plan->length;
    if (count < length)
        add_stretch(packet, &task->inputs,
                    (struct task_stretch){NO_BUFFER, operand, count, length, .start.run = 1});
}

static void write_ring(struct packet *packet, const struct slice *slice)
{
    packet->task.destination = slice->ring;
    packet->task.scales = true;
    add_sequence(packet, &packet->task.outputs, &slice->convolution->out, 0,
                 slice->convolution->first);
}

/* A slice's scratch memory has two halves, each a sequence of registers that are just as long. */
static struct task_stretch scratch_half(struct packet *packet, const struct slice *slice,
                                        uint32_t half, uint32_t operand)
{
    const uint32_t length = (uint32_t)slice->plan->length;
    const uint32_t buffer = name_buffer(packet, slice->scratch_buffer);
    return (struct task_stretch){buffer, operand, .to = length, .step = 1,
                                 .start = {(2 * slice->part + half) * length, 1}};
}

static void read_scratch(struct packet *packet, const struct slice *slice, uint32_t half,
                         uint32_t operand)
{
    packet->task.source = slice->scratch;
    add_stretch(packet, &packet->task.inputs, scratch_half(packet, slice, half, operand));
}

static void write_scratch(struct packet *packet, const struct slice *slice, uint32_t half)
{
    packet->task.destination = slice->scratch;
    add_stretch(packet, &packet->task.outputs, scratch_half(packet, slice, half, 0));
}

size_t slice_launches(const struct slice *slice)
{
    return 3 * slice->plan->pass_count - 2;
}

struct packet slice_packet(const struct slice *slice, size_t launch)
{
    const struct convolution_plan *plan = slice->plan;
    const struct sequence *operands[] = {&slice->convolution->a, &slice->convolution->b};
    const size_t outer = plan->pass_count - 1;
    struct packet packet = {{.ring = slice->ring, .fibres = slice->fibres}};
    if (launch < 2 * outer) {
        const uint32_t half = (uint32_t)(launch / outer);
        packet.task.pass = plan->passes[launch % outer];
        if (launch % outer == 0)
            read_ring(&packet, slice, operands[half], 0);
        else
            read_scratch(&packet, slice, half, 0);
        write_scratch(&packet, slice, half);
        return packet;
    }

    const size_t pass = 3 * outer - launch;
    packet.task.pass = plan->passes[pass];
    if (pass < outer) {
        packet.task.pass.kind = INVERSE_PASS;
        read_scratch(&packet, slice, 0, 0);
    }
    for (uint32_t operand = 0; pass == outer && operand < 2; operand++) {
        if (outer == 0)
            read_ring(&packet, slice, operands[operand], operand);
        else
            read_scratch(&packet, slice, operand, operand);
    }
    if (pass == 0)
        write_ring(&packet, slice);
    else
        write_scratch(&packet, slice, 0);
    return packet;
}
