/* Preloaded beside Oclgrind, whose compiler cannot build two programs at once. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *), void *user_data)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    __typeof__(clBuildProgram) *real = (__typeof__(real))dlsym(RTLD_NEXT, "clBuildProgram");
    pthread_mutex_lock(&turn);
    const cl_int status = real(program, num_devices, device_list, options, pfn_notify, user_data);
    pthread_mutex_unlock(&turn);
    return status;
}
