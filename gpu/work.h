/* work.h: the table of the kinds of work, and a job at work on a device.
 *
 * A line that asks for P-1 before its test is one job here, though two kinds run it. */
#pragma once

#include "gpu/kind/kind.h"

/* The row for a type. */
const struct work_kind *work_kind_of(enum work_type type);

/* The row for this line, or NULL with the reason why owld declines it. It does no I/O. */
const struct work_kind *work_kind_for(const struct workline *line, struct error *err);

/* Whether the line's job can share a card with others, and if so whether it must open alone. */
bool work_can_share_card(const struct workline *line);
bool work_opens_alone(const struct workline *line);

/* How a device is best shared by jobs with exponents in a range. They travel in one convoy. */
struct seating {
    uint64_t length; /* which names the convoy */
    uint64_t least_exponent, most_exponent;
    unsigned seats;       /* so many at once finish the most work; 1 if company gains nothing */
    uint64_t memory_each; /* in bytes */
};

bool seating_holds(const struct seating *seating, uint64_t exponent);

/* Only work on a GPU may. On the CPU, company would just take more cores. */
bool work_may_gain_by_company(const struct device_info *info, uint64_t exponent);

/* The memory that the jobs which share a card may take, given the setting `memory`. It is a
 * quarter, as any one of them may want the rest. */
uint64_t work_company_memory(const struct device_info *info, uint64_t setting);

/* For the setup's exponent. The first call for a length times the device for some seconds. After
 * a failure the seating has one seat. */
int work_find_seating(const struct work_setup *setup, struct seating *seating, struct error *err);

/* These do what the functions of a row do. */
struct work;
struct work *work_open(const struct work_setup *setup, struct error *err);
enum work_state work_advance(struct work *work, struct error *err);
bool work_wants_card_alone(const struct work *work);
enum work_state work_sample(struct work *work, const struct work_sample *sample, struct error *err);
int work_checkpoint(struct work *work, struct error *err);
void work_progress(const struct work *work, struct work_progress *progress);
void work_close(struct work *work); /* NULL does nothing */

/* All the milestones in a job's folder, open or not, as an array of {"iteration", "res64"} in
 * ascending order; or NULL. It blocks on the disk. */
json_t *work_read_milestones(int dir, struct error *err);

struct work_finding {
    struct result result;

    /* It will not change, and may be sent at once. The last finding of a job becomes final only
     * when work_advance returns WORK_DONE, and by then all are. */
    bool is_final;
};

/* All that is known and verified, in the order to report it. Returns how many there are.
 *
 * It is quick, and may be called at any time, also after a failure. Call it after work_open and
 * after each work_advance, and keep what it gives with protocol/findings.h. */
size_t work_findings(const struct work *work, struct work_finding findings[WORK_MAX_RESULTS]);

/* What the checkpoints of a job that is not open have found. It blocks, and returns their count. */
size_t work_saved_results(int dir, const struct workline *line,
                          struct result results[WORK_MAX_RESULTS]);
