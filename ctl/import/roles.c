#include "ctl/import/roles.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/parcel.h"

#define NUMBER "+([0-9])"

/* The first row that matches the end of the path holds. The patterns are ksh's, in any letter case.
 * A name that is in no row may hold work, so leaving one out loses nothing. */
static const struct {
    const char *pattern;
    enum role role;
    const char *why;
} rows[] = {
    {"@(*.lck|._*|results.bench.txt|resu" NUMBER ".bench.txt)", ROLE_NO_WORK},
    {PARCEL_LABEL, ROLE_PARCEL_LABEL},

    {"worktodo?(-" NUMBER ").@(txt|add|add.txt)", ROLE_WORK_FILE},
    {"@(worktodo.ini|certwork?(-" NUMBER ").txt|work" NUMBER ".txt)", ROLE_WORK_FILE},
    {"@(results?(-" NUMBER ")|resu" NUMBER ")?(.json).txt", ROLE_RESULTS},
    {"@(results_sent*|sent).txt", ROLE_SENT_RESULTS},

    {"@(*[0-9].@(p1?(.bak|.prime95)|p1final)|*.p95)", ROLE_STAGE1},
    {"m[0-9A-Z][0-9A-Z][0-9A-Z]" NUMBER "?(.bu*([0-9])|.bak)", ROLE_STAGE1},
    {"!(*todo*|result*).@(save|sav|resume)", ROLE_STAGE1_LINES},
    {"*[0-9].?(*.)@(p1|p2)?(.owl)", ROLE_UNUSABLE,
     "owld takes only a finished stage 1 of gpuowl's saved P-1, and runs the rest from its start"},
    {"*[0-9]*@(.prp|.ll|.ckp).@(new|bad*)", ROLE_NO_WORK},
    {"[0-9]*-temp?(.ll).owl", ROLE_NO_WORK},
    {"[0-9]*.@(prp|ll|owl)", ROLE_TEST_CHECKPOINT},
    {"M[0-9]*.ckp?(.bu)", ROLE_TF_CHECKPOINT},
    {NUMBER "/proof/" NUMBER, ROLE_PROOF_RESIDUE},
    {"M" NUMBER ".cert", ROLE_CERT_START},
    {"uploaded/*.proof", ROLE_NO_WORK},
    {"*.proof", ROLE_PROOF},

    {"@(prime|local).@(ini|txt)", ROLE_SETTINGS},
    {"@(mfaktc.ini|mfakto.ini|prim" NUMBER ".txt|loca" NUMBER ".txt)", ROLE_SETTINGS},
    {"config.txt", ROLE_OPTIONS},

    {"p" NUMBER ".stat", ROLE_NO_WORK},
    {"[cefmnpqt][0-9A-Z][0-9A-Z][0-9A-Z]" NUMBER "?([._]*)", ROLE_UNUSABLE,
     "owld cannot read the save files of Prime95, Mlucas or CUDALucas, and runs such a job from "
     "its start; to keep the progress, finish it there and remove it here"},
    {"prim@(e|" NUMBER ").spl", ROLE_UNUSABLE,
     "it holds what Prime95 has yet to tell PrimeNet; let Prime95 send that"},
    {"*@(work|todo|result)*.@(txt|add|json|log|bak|old)*", ROLE_UNUSABLE,
     "it may hold work lines or results; give it their usual name if they are wanted"},

    /* Logs, tuning, and the programs themselves. */
    {"@(*.log?(.*)|nohup.out|*.pid|*tune.txt|carry.txt|gwnum.txt|*.cfg|CUDA@(Lucas|Pm1).ini)",
     ROLE_NO_WORK},
    {"@(prpll|gpuowl|mfakt[co]|mprime|mlucas|CUDALucas|autoprimenet)", ROLE_NO_WORK},
    {"*.@(exe|dll|so|so.[0-9]*|py|pyc|sh|bat|cmd|service|kernel|cl|cu|c|cpp|h|o|d|md)",
     ROLE_NO_WORK},
    {"@(README*|COPYING*|LICENSE*|Changelog*|Makefile*|@(undoc|whatsnew|stress).txt)",
     ROLE_NO_WORK},
    {"@(.DS_Store|Thumbs.db|desktop.ini|.gitignore)", ROLE_NO_WORK},
};

static bool ends_like(const char *path, const char *pattern)
{
    const int flags = FNM_EXTMATCH | FNM_CASEFOLD | FNM_PATHNAME;
    while (fnmatch(pattern, path, flags) != 0) {
        path = strchr(path, '/');
        if (!path)
            return false;
        path++;
    }
    return true;
}

enum role role_of(const char *path, const char **why)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (ends_like(path, rows[i].pattern)) {
            *why = rows[i].why;
            return rows[i].role;
        }
    }
    *why = "owld does not know this file, which may hold work";
    return ROLE_UNUSABLE;
}

bool role_folder_holds_no_work(const char *name)
{
    return ends_like(name, "@(kernel-cache|.git|__pycache__)");
}

bool role_folder_holds_saved_state(const char *name)
{
    return ends_like(name, "@(proof|?(ll-)" NUMBER ")");
}
