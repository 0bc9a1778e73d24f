// Precedes each kernel that is launched through CUDA. OpenCL's compiler takes these values from
// environment registers, which only OpenCL's driver sets.

#define SPECIAL_REGISTER(name)                                                                     \
    ({                                                                                             \
        uint value;                                                                                \
        __asm__("mov.u32 %0, %%" name ";" : "=r"(value));                                          \
        value;                                                                                     \
    })

#define DIMENSION_0 ".x"
#define get_group_id(dimension) SPECIAL_REGISTER("ctaid" DIMENSION_##dimension)
#define get_num_groups(dimension) SPECIAL_REGISTER("nctaid" DIMENSION_##dimension)
#define get_global_id(dimension)                                                                   \
    (get_group_id(dimension) * get_local_size(dimension) + get_local_id(dimension))
