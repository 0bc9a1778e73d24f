/* gpuowl 7.1 and 7.2 leave a finished stage 1 in a .p1final file. Later versions keep it in a .p1,
 * which does not say whether it is finished, and then write it in Prime95's format too. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "protocol/foreign.h"
#include "protocol/stage1_file.h"

/* NOLINTBEGIN(cert-err34-c): the widths keep every number within 64 bits */
int stage1_read_gpuowl(struct stage1_file *file, const char *bytes, size_t size, struct error *err)
{
    char header[FOREIGN_HEADER_MAX] = "";
    const char *end = memchr(bytes, '\n', MIN(size, sizeof header - 1));
    if (end)
        memcpy(header, bytes, (size_t)(end - bytes));

    file->lacks_2p = false;
    file->state = STAGE1_UNFINISHED;
    if (sscanf(header, "OWL P1 3 E=%10" SCNu64 " B1=%10" SCNu64, &file->exponent, &file->b1) == 2)
        return 0;
    if (sscanf(header, "OWL P1 2 %10" SCNu64 " %10" SCNu64, &file->exponent, &file->b1) == 2)
        return 0;
    uint64_t crc = 0;
    if (sscanf(header, "OWL P1F 1 %10" SCNu64 " %10" SCNu64 " %10" SCNu64, &file->exponent,
               &file->b1, &crc) != 3)
        return error_set(err, ERROR_INPUT, "it is no saved P-1 of Prime95 or gpuowl 7");

    const char *residue = bytes + strlen(header) + 1;
    size -= strlen(header) + 1;
    if (size != foreign_residue_size(file->exponent) ||
        crc != crc32_z(0, (const unsigned char *)residue, size))
        return error_set(err, ERROR_INPUT, "it is cut short, or fails its checksum");
    mpz_import(file->y, size, -1, 1, 0, 0, residue);
    file->state = STAGE1_FINISHED;
    return 0;
}
/* NOLINTEND(cert-err34-c) */
