#include "protocol/workfile.h"

#include <stdlib.h>
#include <string.h>

unsigned workfile_worker(const char *text, unsigned before)
{
    if (*text != '[')
        return before;
    if (!text_starts_with(text, "[Worker"))
        return 0;
    const char *digits = text + strlen("[Worker");
    digits += strspn(digits, " #");
    if (*digits == '-' || strspn(digits, "0123456789") > 4)
        return 0;
    return (unsigned)strtoul(digits, NULL, 10);
}
