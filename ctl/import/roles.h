/* roles.h: what a file in another program's folder is, by its name. */
#pragma once

#include <stdbool.h>

enum role {
    ROLE_UNUSABLE, /* it may hold work, which owld cannot take */
    ROLE_NO_WORK,
    ROLE_WORK_FILE,
    ROLE_RESULTS,
    ROLE_SENT_RESULTS,
    ROLE_TEST_CHECKPOINT,
    ROLE_TF_CHECKPOINT,
    ROLE_STAGE1,       /* of P-1, as Prime95 or gpuowl saves it */
    ROLE_STAGE1_LINES, /* and as GMP-ECM does */
    ROLE_PROOF_RESIDUE,
    ROLE_CERT_START,
    ROLE_PROOF,
    ROLE_PARCEL_LABEL, /* of a job that another owld has exported */
    ROLE_SETTINGS,     /* name=value lines */
    ROLE_OPTIONS,      /* gpuowl's and PRPLL's command-line options */
};

/* `path` is relative to the folder. For ROLE_UNUSABLE, `why` says what the file is. */
enum role role_of(const char *path, const char **why);

/* Such as a cache of kernels. */
bool role_folder_holds_no_work(const char *name);

/* Checkpoints or proofs, which people keep on another disk and link in. */
bool role_folder_holds_saved_state(const char *name);
