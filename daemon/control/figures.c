#include "daemon/control/figures.h"

#include <math.h>

#include "protocol/control.h"

json_t *real_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

json_t *text_if_any(const char *text)
{
    return text && *text ? control_text(text) : json_null();
}

json_t *age_of(time_t then)
{
    return real_if(then > 0, fmax(difftime(time(NULL), then), 0));
}
