#include "gpu/work.h"

#include "gpu/pm1/pm1.h"
#include "gpu/primality.h"
#include "gpu/tf/tf.h"

static const struct work_kind *const kinds[WORK_ECM + 1] = {
    [WORK_TF] = &tf_kind, [WORK_PM1] = &pm1_kind,   [WORK_PRP] = &prp_kind,
    [WORK_LL] = &ll_kind, [WORK_CERT] = &cert_kind,
};

const struct work_kind *work_kind_for(const struct workline *line, struct error *err)
{
    static const char *const names[] = {"TF", "P-1", "PRP", "LL", "CERT", "ECM"};
    const struct work_kind *kind = kinds[line->type];
    if (line->tests_saved > 0 && line->exponent > 2 && (kind == &prp_kind || kind == &ll_kind))
        kind = kind == &prp_kind ? &pm1_then_prp_kind : &pm1_then_ll_kind;
    if (!kind)
        error_set(err, ERROR_INPUT, "owld does not run %s work", names[line->type]);
    return kind && kind->accepts(line, err) == 0 ? kind : NULL;
}
