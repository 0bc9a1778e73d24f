/* terminal.h: the source of `owld run`. Its work is the command line, and standard output stands in
 * for the server: jobs stay in the outbox until the last has been printed, so a run that is cut
 * short and repeated prints each result and computes none twice. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/jobs/source.h"

struct terminal {
    struct source source;
    struct wanted {
        struct workline line;
        uint64_t id;
    } * wanted;
    size_t count;
    bool printed_all;

    /* Its own. */
    struct queue *queue;
    const struct cards *cards;
    size_t printed;
    bool passed_over, waits_no_more, enlisted, adding, shows_bar;
};

/* Given the wanted lines. */
void terminal_open(struct terminal *terminal, struct queue *queue, const struct cards *cards);

/* Prints the results that stand behind a job that will never run. */
void terminal_print_rest(struct terminal *terminal);
