/* account.h: registering the computer, and setting its options. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_register, step_set_options, step_set_preference;
