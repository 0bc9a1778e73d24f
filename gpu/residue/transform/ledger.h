/* ledger.h: finds a flipped bit in the registers and the mail of a guarded ring.
 *
 * Each launch adds up the bits that it loads and stores (kernels/checksum.cl), in an entry of a
 * buffer on the device. The host notes which registers those were. An audit reads the entries, and
 * follows each register's checksum from the launch that stored it to those that loaded it.
 *
 * A NULL ledger stands for none: every call then does nothing. */
#pragma once

#include "gpu/device/launcher.h"
#include "gpu/residue/batch.h"

struct ledger;

struct ledger *ledger_new(struct launcher *launcher, struct error *err);
void ledger_free(struct ledger *ledger);

/* What kernels add their checksums to. ledger_enter may replace it. */
struct buffer *ledger_buffer(const struct ledger *ledger);

/* Makes an entry of so many checksums for the next launch, and gives the index of the first. It
 * waits for the device when the ledger is full. */
int ledger_enter(struct ledger *ledger, uint32_t checksums, uint32_t *entry, struct error *err);

/* Checksum index + i stride is of the load of member i, rotated left by so many bits and among any
 * others, or of its store. Note a launch's loads before its stores. An empty batch is passed over.
 */
void ledger_note_load(struct ledger *ledger, uint32_t index, uint32_t stride, struct batch x,
                      unsigned rotation);
void ledger_note_store(struct ledger *ledger, uint32_t index, uint32_t stride, struct batch x);

/* `out` now holds what `in` does, or zeros if that is empty. */
void ledger_note_copy(struct ledger *ledger, struct batch out, struct batch in);

/* x now holds bits that nothing has added up, so a launch that loads it is not checked. */
void ledger_note_unknown(struct ledger *ledger, struct batch x);

/* Waits for the device. Returns 1 if any of that memory has changed by itself since the ledger was
 * made, 0 if none has, or -1. */
int ledger_audit(struct ledger *ledger, struct error *err);
