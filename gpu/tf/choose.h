/* choose.h: which tester, how deep a sieve and how large a launch suit a device, by timing. */
#pragma once

#include "gpu/tf/search.h"

struct tf_request {
    struct tf_range range;
    struct tf_cursor from;
    enum transform_choice arithmetic; /* where no tester of this kind serves, integers do */
    const struct tf_tester *suspect;  /* to be passed over if another will do; may be NULL */
};

/* The method for what is left of a range. One that takes only moments gets a fixed method, at no
 * cost. The first longer one on a new device or driver takes a few seconds, and uses `search` for
 * the timing. A tester that fails there is passed over, and only the failure of all is an error. */
int tf_choose(struct device *device, struct tf_search *search, const struct tf_request *request,
              struct tf_method *method, struct error *err);

/* A method that suits any device, if not well. */
struct tf_method tf_plain_method(const struct device_info *device, const struct tf_tester *tester);
