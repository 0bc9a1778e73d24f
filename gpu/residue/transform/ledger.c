#include "gpu/residue/transform/ledger.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"

/* Room for enough entries that the wait when it is full costs even the shortest launches under 1%,
 * as far as those fit in MUCH_ROOM checksums. */
enum { FIRST_ROOM = 1 << 14, MUCH_ROOM = 1 << 18, ENOUGH_ENTRIES = 400 };

static const uint64_t UNKNOWN = UINT64_MAX;

/* The checksums of a buffer's registers, as of the last step that was followed. A released buffer's
 * account is used again by the next at its address. */
struct account {
    struct buffer *buffer;
    uint64_t *checksums; /* each is UNKNOWN, or has 32 bits */
    size_t count;
};

/* A batch whose store may be gone by the time that it is followed. */
struct party {
    struct account *account;
    struct batch members;
};

struct step {
    enum step_kind { STEP_LOAD, STEP_STORE, STEP_COPY, STEP_UNKNOWN } kind;
    uint32_t index, stride, rotation;
    struct party own, source;
};

struct ledger {
    struct launcher *launcher;
    struct buffer *buffer;
    uint32_t *checksums, used, room;
    bool *excused;  /* for each checksum: it has loaded something unknown */
    void *accounts; /* a tsearch tree */
    struct step *steps;
    size_t step_count, step_room;
    bool corrupt;
};

/* The ledger must be empty. */
static int make_room(struct ledger *ledger, uint32_t room, struct error *err)
{
    struct launcher *launcher = ledger->launcher;
    struct buffer *buffer = launcher->allocate(launcher, room * sizeof(uint32_t), NULL, err);
    if (!buffer)
        return -1;
    launcher->release(launcher, ledger->buffer);
    ledger->buffer = buffer;
    ledger->checksums = memory_resize(ledger->checksums, room, sizeof(uint32_t));
    free(ledger->excused);
    ledger->excused = memory_new(room, sizeof(bool));
    ledger->room = room;
    return 0;
}

struct ledger *ledger_new(struct launcher *launcher, struct error *err)
{
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->launcher = launcher;
    if (make_room(ledger, FIRST_ROOM, err) == 0)
        return ledger;
    free(ledger);
    return NULL;
}

static void free_account(void *account)
{
    free(((struct account *)account)->checksums);
    free(account);
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    ledger->launcher->release(ledger->launcher, ledger->buffer);
    tdestroy(ledger->accounts, free_account);
    free(ledger->checksums);
    free(ledger->excused);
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

static struct party party_of(struct ledger *ledger, struct batch x)
{
    if (!x.store)
        return (struct party){0};
    struct account *account = account_of(ledger, x.store->buffer);
    if (account->count < x.store->count) {
        account->count = x.store->count;
        account->checksums = memory_resize(account->checksums, account->count, sizeof(uint64_t));
    }
    return (struct party){account, x};
}

static void note(struct ledger *ledger, struct step step, struct batch own, struct batch source)
{
    if (!ledger || !own.store)
        return;
    if (ledger->step_count == ledger->step_room) {
        ledger->step_room = 2 * ledger->step_room + 64;
        ledger->steps = memory_resize(ledger->steps, ledger->step_room, sizeof *ledger->steps);
    }
    step.own = party_of(ledger, own);
    step.source = party_of(ledger, source);
    ledger->steps[ledger->step_count++] = step;
}

void ledger_note_load(struct ledger *ledger, uint32_t index, uint32_t stride, struct batch x,
                      unsigned rotation)
{
    note(ledger, (struct step){STEP_LOAD, index, stride, rotation}, x, (struct batch){0});
}

void ledger_note_store(struct ledger *ledger, uint32_t index, uint32_t stride, struct batch x)
{
    note(ledger, (struct step){STEP_STORE, index, stride}, x, (struct batch){0});
}

void ledger_note_copy(struct ledger *ledger, struct batch out, struct batch in)
{
    note(ledger, (struct step){STEP_COPY}, out, in);
}

void ledger_note_unknown(struct ledger *ledger, struct batch x)
{
    note(ledger, (struct step){STEP_UNKNOWN}, x, (struct batch){0});
}

static uint32_t rotate_left(uint32_t x, unsigned bits)
{
    return x << bits % 32 | x >> -bits % 32;
}

static uint64_t *checksum_of(const struct party *party, size_t member)
{
    return &party->account->checksums[batch_index(party->members, member)];
}

/* Each step takes its share out of a checksum, so that all end as zero unless a bit has flipped. */
static void follow(struct ledger *ledger, const struct step *step, size_t member)
{
    uint64_t *own = checksum_of(&step->own, member);
    const size_t index = step->index + member * step->stride;
    uint32_t *entered = &ledger->checksums[index];
    switch (step->kind) {
    case STEP_LOAD:
        *entered ^= rotate_left((uint32_t)*own, step->rotation);
        ledger->excused[index] |= *own == UNKNOWN;
        break;
    case STEP_STORE:
        *own = *entered;
        *entered = 0;
        break;
    case STEP_COPY:
        *own = step->source.account ? *checksum_of(&step->source, member) : 0;
        break;
    case STEP_UNKNOWN:
        *own = UNKNOWN;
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
        for (size_t member = 0; member < ledger->steps[i].own.members.count; member++)
            follow(ledger, &ledger->steps[i], member);
    for (uint32_t i = 0; i < ledger->used; i++)
        ledger->corrupt |= ledger->checksums[i] != 0 && !ledger->excused[i];
    memset(ledger->excused, 0, ledger->used * sizeof(bool));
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
    if (ledger->used + checksums > ledger->room) {
        const uint32_t room =
            MAX(checksums, MIN(checksums, MUCH_ROOM / ENOUGH_ENTRIES) * ENOUGH_ENTRIES);
        if (settle(ledger, err) < 0 || (room > ledger->room && make_room(ledger, room, err) < 0))
            return -1;
    }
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
