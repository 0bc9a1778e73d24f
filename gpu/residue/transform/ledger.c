#include "gpu/residue/transform/ledger.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Enough that the wait when it is full costs even the shortest launches under 1%. */
enum { CHECKSUMS = 1 << 14 };

/* A buffer's checksum, as of the last step that was followed. A released buffer's account is used
 * again by the next at its address. */
struct account {
    struct buffer *buffer;
    uint32_t checksum;
};

struct step {
    enum step_kind { STEP_LOAD, STEP_STORE, STEP_COPY } kind;
    uint32_t index, rotation;
    struct account *account, *source;
};

struct ledger {
    struct launcher *launcher;
    struct buffer *buffer;
    uint32_t used;  /* of the checksums */
    void *accounts; /* a tsearch tree */
    struct step *steps;
    size_t step_count, step_room;
    bool corrupt;
    uint32_t checksums[CHECKSUMS];
};

struct ledger *ledger_new(struct launcher *launcher, struct error *err)
{
    struct buffer *buffer = launcher->allocate(launcher, CHECKSUMS * sizeof(uint32_t), NULL, err);
    if (!buffer)
        return NULL;
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->launcher = launcher;
    ledger->buffer = buffer;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    ledger->launcher->release(ledger->launcher, ledger->buffer);
    tdestroy(ledger->accounts, free);
    free(ledger->steps);
    free(ledger);
}

struct buffer *ledger_buffer(const struct ledger *ledger)
{
    return ledger ? ledger->buffer : NULL;
}

static int compare_accounts(const void *a, const void *b)
{
    const uintptr_t first = (uintptr_t)((const struct account *)a)->buffer;
    const uintptr_t second = (uintptr_t)((const struct account *)b)->buffer;
    return (first > second) - (first < second);
}

static struct account *account_of(struct ledger *ledger, struct buffer *buffer)
{
    struct account **found = tfind(&(struct account){buffer}, &ledger->accounts, compare_accounts);
    if (found)
        return *found;
    struct account *account = memory_new(1, sizeof *account);
    account->buffer = buffer;
    tsearch(account, &ledger->accounts, compare_accounts);
    return account;
}

static void note(struct ledger *ledger, struct step step, struct buffer *buffer,
                 struct buffer *source)
{
    if (!ledger || !buffer)
        return;
    if (ledger->step_count == ledger->step_room) {
        ledger->step_room = 2 * ledger->step_room + 64;
        ledger->steps = memory_resize(ledger->steps, ledger->step_room, sizeof *ledger->steps);
    }
    step.account = account_of(ledger, buffer);
    step.source = account_of(ledger, source);
    ledger->steps[ledger->step_count++] = step;
}

void ledger_note_load(struct ledger *ledger, uint32_t index, struct buffer *buffer,
                      unsigned rotation)
{
    note(ledger, (struct step){STEP_LOAD, index, rotation}, buffer, NULL);
}

void ledger_note_store(struct ledger *ledger, uint32_t index, struct buffer *buffer)
{
    note(ledger, (struct step){STEP_STORE, index}, buffer, NULL);
}

/* Nothing is ever stored in the account of NULL, so it stands for zeros. */
void ledger_note_copy(struct ledger *ledger, struct buffer *out, struct buffer *in)
{
    note(ledger, (struct step){STEP_COPY}, out, in);
}

static uint32_t rotate_left(uint32_t x, unsigned bits)
{
    return x << bits % 32 | x >> -bits % 32;
}

/* Each step takes its share out of a checksum, so that all end as zero unless a bit has flipped. */
static void follow(const struct step *step, uint32_t *checksums)
{
    switch (step->kind) {
    case STEP_LOAD:
        checksums[step->index] ^= rotate_left(step->account->checksum, step->rotation);
        break;
    case STEP_STORE:
        step->account->checksum = checksums[step->index];
        checksums[step->index] = 0;
        break;
    case STEP_COPY:
        step->account->checksum = step->source->checksum;
        break;
    }
}

/* Follows the steps so far, and empties the ledger. */
static int settle(struct ledger *ledger, struct error *err)
{
    struct launcher *launcher = ledger->launcher;
    const size_t size = ledger->used * sizeof(uint32_t);
    if (size && launcher->read(launcher, ledger->checksums, ledger->buffer, size, err) < 0)
        return -1;
    for (size_t i = 0; i < ledger->step_count; i++)
        follow(&ledger->steps[i], ledger->checksums);
    for (uint32_t i = 0; i < ledger->used; i++)
        ledger->corrupt |= ledger->checksums[i] != 0;
    ledger->step_count = 0;
    ledger->used = 0;
    if (size == 0)
        return 0;
    memset(ledger->checksums, 0, size);
    return launcher->write(launcher, ledger->buffer, ledger->checksums, size, err);
}

int ledger_enter(struct ledger *ledger, uint32_t checksums, uint32_t *entry, struct error *err)
{
    *entry = 0;
    if (!ledger)
        return 0;
    if (ledger->used + checksums > CHECKSUMS && settle(ledger, err) < 0)
        return -1;
    *entry = ledger->used;
    ledger->used += checksums;
    return 0;
}

int ledger_audit(struct ledger *ledger, struct error *err)
{
    if (!ledger)
        return 0;
    if (settle(ledger, err) < 0)
        return -1;
    return ledger->corrupt;
}
