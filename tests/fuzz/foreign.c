#include <stdio.h>
#include <zlib.h>

#include "protocol/foreign.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *file = (const char *)data;
    struct error err;
    struct foreign_checkpoint checkpoint;
    if (foreign_read_checkpoint(file, size, &checkpoint, &err) == 0)
        require(checkpoint.residue + foreign_residue_size(checkpoint.exponent) == file + size);
    foreign_read_proof_residue(file, size, 127, &err);

    /* With a true sum, so that the fields behind it are reached. */
    char *text = fuzz_text(data, size);
    char *summed = memory_printf("%s %08lX", text, crc32_z(0, data, strlen(text)));
    struct foreign_tf state;
    foreign_read_tf(text, &state, &err);
    if (foreign_read_tf(summed, &state, &err) == 0)
        require(strspn(state.factors, "0123456789,") == strlen(state.factors));
    free(summed);
    json_decref(foreign_read_prose(text));
    free(text);

    json_t *result = json_loadb(file, size, 0, NULL);
    foreign_result_tidy(result);
    struct workline line;
    if (result && foreign_result_job(result, &line, &err) == 0)
        result_checksum(result);
    json_decref(result);
    return 0;
}
