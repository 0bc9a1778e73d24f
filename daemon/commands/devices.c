/* owld devices: the devices, with the names that --device and the configuration take. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "daemon/commands/commands.h"
#include "gpu/device/diagnose.h"
#include "gpu/device/discover.h"
#include "protocol/control.h"

static json_t *text_or_null(const char *text)
{
    return *text ? control_text(text) : json_null();
}

static void print_json(const struct device_info *devices, size_t count, const char *no_gpu)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct device_info *device = &devices[i];
        json_array_append_new(
            list, json_pack("{sI so so so so sb sb sI si}", "number", (json_int_t)i, "name",
                            control_text(device->name), "pci", text_or_null(device->pci), "uuid",
                            text_or_null(device->uuid), "driver", control_text(device->driver),
                            "is_gpu", device->is_gpu, "fp64", device->has_fp64, "memory",
                            (json_int_t)device->memory, "compute_units", device->compute_units));
    }
    control_print(json_pack("{so so}", "devices", list, "no_gpu", text_or_null(no_gpu)));
}

static void print_device(size_t number, const struct device_info *device)
{
    printf("%-3zu%s\n   %s, %s, %s, %s, driver %s\n", number, device->name,
           device->is_gpu ? "GPU" : "CPU", text_size((double)device->memory).chars,
           text_count(device->compute_units, "compute unit").chars,
           device->has_fp64 ? "FP64" : "no FP64", device->driver);
    if (*device->pci)
        printf("   PCI  %s\n", device->pci);
    if (*device->uuid)
        printf("   UUID %s\n", device->uuid);
}

int command_devices(int argc, char **argv)
{
    bool json = false;
    const struct option_spec options[] = {{"json", NULL, "print a JSON object", .flag = &json},
                                          {0}};
    if (options_parse(
            argc, argv,
            "Usage: owld devices [--json]\n\n"
            "Lists the OpenCL devices, and the likely cause if none is a GPU. A device's\n"
            "number can change when cards are added; its PCI address and UUID do not.",
            options))
        options_fail("devices takes no operand");

    size_t count = 0;
    struct device_info *devices = devices_discover(&count);
    char *no_gpu = count && devices[0].is_gpu ? NULL : devices_diagnose("");
    if (json) {
        print_json(devices, count, no_gpu ? no_gpu : "");
    } else {
        for (size_t i = 0; i < count; i++)
            print_device(i, &devices[i]);
        fflush(stdout);
        if (no_gpu)
            fprintf(stderr, "%sNo GPU shows. %s", count ? "\n" : "", no_gpu);
        if (!count)
            fputs("To try owld on the CPU, install PoCL (pocl-opencl-icd).\n", stderr);
    }
    free(no_gpu);
    free(devices);
    return count ? EXIT_DONE : EXIT_FAILED;
}
