#include "protocol/proof.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct proof_header header, again;
    struct error err;
    int length = proof_parse_header((const char *)data, size, &header, &err);
    if (length < 0)
        return 0;
    require((size_t)length <= size && header.power <= PROOF_MAX_POWER);
    char text[PROOF_HEADER_MAX];
    require(proof_parse_header(text, proof_format_header(&header, text), &again, &err) > 0);
    require(again.power == header.power && again.test.exponent == header.test.exponent);
    return 0;
}
