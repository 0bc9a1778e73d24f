// Precedes each kernel that is launched through CUDA. OpenCL's compiler takes these values from
// environment registers, which only OpenCL's driver sets.

#define SPECIAL_REGISTER(name)                                                                     \
    ({                                                                                             \
        uint value;                                                                                \
        __asm__("mov.u32 %0, %%" name ";" : "=r"(value));                                          \
        value;                                                                                     \
    })

#define DIMENSION_0 ".x"
#define DIMENSION_1 ".y"
#define get_group_id(dimension) SPECIAL_REGISTER("ctaid" DIMENSION_##dimension)
#define get_num_groups(dimension) SPECIAL_REGISTER("nctaid" DIMENSION_##dimension)
#define get_global_id(dimension)                                                                   \
    (get_group_id(dimension) * get_local_size(dimension) + get_local_id(dimension))

// The start of the group's `launch.local_memory` bytes, aligned to 16. OpenCL C cannot declare an
// array whose size comes with the launch, so PTX does: put the first macro at file scope.
#define DECLARE_LAUNCH_LOCAL_MEMORY __asm__(".extern .shared .align 16 .b8 launch_local_memory[];")

#define LAUNCH_LOCAL_MEMORY()                                                                      \
    ({                                                                                             \
        ulong start;                                                                               \
        __asm__("mov.u64 %0, launch_local_memory;" : "=l"(start));                                 \
        (local void *)start;                                                                       \
    })
