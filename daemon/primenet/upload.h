/* upload.h: proof uploads. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_upload;
