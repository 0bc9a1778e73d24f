/* export_files.h: the steps of an export that read a held job's folder, on the thread pool. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/jobs/queue.h"

/* Answers with request->reply and the "paths" of the job's work. */
void export_list_files(struct queue *queue, const struct job *job, struct request *request);

/* Answers the step "read". */
void export_read_file(struct queue *queue, const struct job *job, struct request *request);
