/* diagnose.h: why OpenCL shows no GPU. */
#pragma once

/* The likely cause and its remedy, a line for each make of card in the machine, judged from /sys,
 * /dev and /etc under `root`, which is "" for the real ones. The caller frees it. */
char *devices_diagnose(const char *root);
