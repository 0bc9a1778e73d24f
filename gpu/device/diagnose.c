#include "gpu/device/diagnose.h"

#include <glob.h>
#include <grp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "gpu/device/platforms.h"

#define VENDOR_FILES "/etc/OpenCL/vendors"

enum { PCI_CLASS_DISPLAY = 0x03 };

static const struct make {
    const char *name;
    unsigned long pci_vendor;
    const char *node;   /* a pattern for the device file that its kernel driver provides */
    bool node_is_own;   /* no other make has that file */
    const char *icd;    /* how the name of its vendor file starts */
    const char *remedy; /* for a missing vendor file */
} makes[] = {
    {"NVIDIA", 0x10de, "/dev/nvidiactl", true, "nvidia",
     "Nor does libnvidia-opencl.so.1 offer a device: install the driver's OpenCL package or, in a "
     "container, add compute to NVIDIA_DRIVER_CAPABILITIES."},
    {"AMD", 0x1002, "/dev/kfd", true, "amd", "Install ROCm's OpenCL runtime."},
    {"Intel", 0x8086, "/dev/dri/renderD*", false, "intel", "Install intel-opencl-icd."},
};

/* Takes over the pattern. The caller calls globfree. */
static glob_t find(char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    free(pattern);
    return found;
}

static unsigned long read_hex(const char *folder, const char *name)
{
    char *path = memory_printf("%s/%s", folder, name), text[32] = "";
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return 0;
    unsigned long value = fgets(text, sizeof text, file) ? strtoul(text, NULL, 16) : 0;
    fclose(file);
    return value;
}

static bool is_on_the_bus(const char *root, const struct make *make)
{
    glob_t cards = find(memory_printf("%s/sys/bus/pci/devices/*", root));
    bool found = false;
    for (size_t i = 0; i < cards.gl_pathc && !found; i++)
        found = read_hex(cards.gl_pathv[i], "vendor") == make->pci_vendor &&
                read_hex(cards.gl_pathv[i], "class") >> 16 == PCI_CLASS_DISPLAY;
    globfree(&cards);
    return found;
}

static void explain_permission(FILE *out, const char *node)
{
    struct stat status;
    const struct group *group = stat(node, &status) == 0 ? getgrgid(status.st_gid) : NULL;
    fprintf(out, "no permission to use %s. Add this user to the group %s, and log in again.\n",
            node, group ? group->gr_name : "that owns it");
}

static void explain(FILE *out, const char *root, const struct make *make)
{
    glob_t nodes = find(memory_printf("%s%s", root, make->node));
    glob_t icds = find(memory_printf("%s" VENDOR_FILES "/%s*.icd", root, make->icd));
    /* A container may have the device files and no view of the bus. */
    if (is_on_the_bus(root, make) || (nodes.gl_pathc && make->node_is_own)) {
        fprintf(out, "%s card: ", make->name);
        if (!nodes.gl_pathc)
            fprintf(out,
                    "no driver, as there is no %s. Install and load the kernel driver or, in a "
                    "container, pass the GPU in.\n",
                    make->node);
        else if (access(nodes.gl_pathv[0], R_OK | W_OK) < 0)
            explain_permission(out, nodes.gl_pathv[0]);
        else if (platforms_are_picked())
            fputs("OCL_ICD_VENDORS is set, and picks no driver that offers it.\n", out);
        else if (!icds.gl_pathc)
            fprintf(out, "no vendor file for it in " VENDOR_FILES ". %s\n", make->remedy);
        else
            fprintf(out,
                    "the library that %s names offers no device. It may be missing or not "
                    "match the kernel driver, as before a reboot after an update, or a "
                    "*_VISIBLE_DEVICES variable may hide the card.\n",
                    icds.gl_pathv[0]);
    }
    globfree(&nodes);
    globfree(&icds);
}

char *devices_diagnose(const char *root)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return memory_printf("The cause is unknown.\n");
    for (size_t i = 0; i < COUNT_OF(makes); i++)
        explain(out, root, &makes[i]);
    if (ftell(out) == 0)
        fputs("This machine shows no NVIDIA, AMD or Intel card on its PCI bus.\n", out);
    fclose(out);
    return text;
}
