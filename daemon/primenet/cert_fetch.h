/* cert_fetch.h: asking for CERT work, within the pace and the volume that other clients keep to.
 * The server hands it out for as long as it is asked, and each costs it a download. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_fetch_cert;

/* Brings the next request forward, at the operator's word. */
void cert_fetch_hurry(struct primenet *client);

/* A proof of ours has gone up, which someone must certify. */
void cert_fetch_repay(struct primenet *client);
