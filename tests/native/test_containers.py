from array import array

import pytest

from segmenter.native.buffers import HashMapSections, unpack_sections
from segmenter.native.containers_kernel import pack_hash_map


@pytest.mark.parametrize(("merge", "expected"), [(False, [1, 2]), (True, [2, 1 | 4 | 8])])
def test_pack_hash_map_keeps_first_or_merges_repeated_keys(merge, expected):
    keys, values = array("Q", [7, 9, 7, 7]), array("Q", [1, 2, 4, 8])
    sections = unpack_sections(HashMapSections, pack_hash_map(keys, values, merge))
    [value_bits] = sections.value_bits.cast("i")
    stored_values = [slot % (1 << value_bits) for slot in sections.slots.cast("Q") if slot]
    assert sorted(stored_values) == expected
