/* tf1g_report.h: results above exponent 10^9, which go to mersenne.ca in batches. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_tf1g_report;

/* Ends the wait for more results to join a batch. */
void tf1g_report_hurry(struct primenet *client);
