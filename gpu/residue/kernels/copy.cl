// Copies the members of one batch to another. A register is `size` pieces of 16 bytes.

kernel void copy(global ulong2 *out, Members out_members, global const ulong2 *in,
                 Members in_members, uint size, uint groups_each)
{
    const uint member = get_group_id(0) / groups_each, threads = get_local_size(0);
    out += (size_t)member_index(out_members, member) * size;
    in += (size_t)member_index(in_members, member) * size;
    for (uint at = get_group_id(0) % groups_each * threads + get_local_id(0); at < size;
         at += groups_each * threads)
        out[at] = in[at];
}
