/* primenet.h: the types of value that only the PrimeNet settings have. */
#pragma once

#include "daemon/config/setting.h"

setting_reader setting_primenet_name; /* char[size]: a user or a computer, or empty */
setting_reader setting_computer;      /* the same; "hostname" stands for this machine's */
setting_reader setting_url;           /* char[size] */
setting_reader setting_preference;    /* const struct primenet_preference *; NULL for "auto" */
