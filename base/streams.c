#include "base/streams.h"

#include <fcntl.h>
#include <unistd.h>

void streams_reserve(void)
{
    /* Standard error is the exception: LLVM, inside a driver, aborts if it cannot write there. */
    static const int modes[] = {
        [STDIN_FILENO] = O_WRONLY, [STDOUT_FILENO] = O_RDONLY, [STDERR_FILENO] = O_WRONLY};
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", modes[stream]); /* it gets the lowest free number */
}
