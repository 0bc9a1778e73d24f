/* results.h: the folder's files of results, and which of those the server has yet to see. */
#pragma once

#include "ctl/import/session.h"

struct found_result {
    json_t *json;
    struct file *file;
    unsigned line;
    bool is_sent;
};

struct result_list {
    struct found_result *items;
    size_t count;
};

struct results {
    struct result_list lines; /* each once, in the order of the files */
    struct result_list prose; /* what unsent lines that are not JSON seem to say */
};

/* Adds the result lines to the evidence. */
struct results results_read(struct session *session);

/* Names the prose that no result line repeats, and adds it to the evidence. It follows
 * evidence_fetch. */
void results_name_prose(struct session *session, const struct results *results);

void results_free(struct results *results);
