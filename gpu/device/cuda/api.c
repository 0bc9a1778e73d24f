#include "gpu/device/cuda/api.h"

#include <dlfcn.h>

int cuda_api_load(struct cuda_api *api, struct error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name, ...) &&(api->name = (__typeof__(api->name))dlsym(library, #name))
    if (library CUDA_FUNCTIONS(FIND))
        return 0;
    return error_set(err, ERROR_DEVICE, "cannot load NVIDIA's driver: %s", dlerror());
}
