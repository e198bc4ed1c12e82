# The hash functions of all kernels. They are in a .pxd so that other modules can inline them.

cdef inline unsigned long long compute_fibonacci_hash(unsigned long long key) noexcept nogil:
    # Multiply `key` by 2**64 over the golden ratio, which distributes it over the high bits.
    return key * 0x9E3779B97F4A7C15ULL

cdef inline unsigned long long mix_hash(unsigned long long key) noexcept nogil:
    # Multiply `key` by another odd constant, for a hash independent of `compute_fibonacci_hash`.
    return key * 0xD6E8FEB86659FD93ULL

cdef inline unsigned long long update_hash(
    unsigned long long prefix_hash, unsigned int char
) noexcept nogil:
    # Return the hash of a prefix extended by `char`. The hash of the empty string is 0.
    return mix_hash((prefix_hash ^ prefix_hash >> 29) + char + 1)

cdef inline Py_ssize_t reduce_to_range(
    unsigned long long hash_value, unsigned long long count
) noexcept nogil:
    # Map the high 32 bits of `hash_value` to an index below `count`, without a division.
    return (hash_value >> 32) * count >> 32

cdef inline Py_ssize_t compute_slot_index(
    unsigned long long hash_value, unsigned long long pilot, unsigned long long slot_count
) noexcept nogil:
    # Return the slot of a `PerfectHashMap` for `hash_value`, given the `pilot` of its bucket.
    return reduce_to_range(mix_hash(hash_value ^ pilot), slot_count)

cdef inline unsigned long long extract_slot_value(
    unsigned long long slot, unsigned long long hash_value, int value_bits
) noexcept nogil:
    # Return the low `value_bits` of `slot` if its other bits match `hash_value`, or else 0.
    # Hits and misses are unpredictable, so the result is selected without a branch.
    cdef unsigned long long value_mask = (1ULL << value_bits) - 1
    return slot & value_mask & -<unsigned long long>((slot ^ hash_value) <= value_mask)
