/* stage1.h: the request with which owlctl puts a stage 1 of P-1 on the shelf, or copies one. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/jobs/disk.h"

void stage1_serve(struct server *server, const struct disk *disk);
