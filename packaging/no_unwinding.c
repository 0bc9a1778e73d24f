/* For the archive's owld. A static libgcc finds unwinding tables with _dl_find_object, which would
 * rule out every host with a glibc before 2.35. Without the tables, a C++ exception aborts. Only
 * primesieve throws any, as when memory runs out, and owld aborts on its errors anyway. */

int __wrap__dl_find_object(void *address, void *found);

int __wrap__dl_find_object(void *address, void *found)
{
    (void)address;
    (void)found;
    return -1;
}
