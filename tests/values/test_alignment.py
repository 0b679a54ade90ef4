from hypothesis import given
from hypothesis import strategies as st

from berm.values.alignment import align, align_unordered, common_subsequence

SEQUENCES = st.lists(st.integers(0, 4), max_size=12)


def longest_length(before, after):
    row = [0] * (len(after) + 1)
    for element in before:
        previous, row = row, [0]
        for index, other in enumerate(after):
            row.append(previous[index] + 1 if element == other else max(previous[index + 1], row[-1]))
    return row[-1]


def kept(before, after, related=lambda left, right: False):
    pairs = list(align(before, after, related))
    assert [left for left, _ in pairs if left is not None] == list(range(len(before)))
    assert [right for _, right in pairs if right is not None] == list(range(len(after)))
    return [(before[left], after[right]) for left, right in pairs if None not in (left, right)]


@given(SEQUENCES, SEQUENCES)
def test_as_much_as_possible_is_kept(before, after):
    pairs = kept(before, after)
    assert all(left == right for left, right in pairs)
    assert len(pairs) == len(common_subsequence(before, after)) == longest_length(before, after)


@given(SEQUENCES, SEQUENCES)
def test_related_elements_are_each_shown_once(before, after):
    pairs = kept(before, after, lambda left, right: before[left] % 2 == after[right] % 2)
    assert len(pairs) <= min(len(before), len(after))


@given(SEQUENCES, SEQUENCES)
def test_unordered_elements_pair_by_content(before, after):
    pairs = list(align_unordered(before, after))
    assert sorted(right for _, right in pairs if right is not None) == list(range(len(after)))
    both = [(before[left], after[right]) for left, right in pairs if None not in (left, right)]
    assert all(left == right for left, right in both)
    assert len(both) == sum(min(before.count(each), after.count(each)) for each in set(before))


def test_long_sequences_with_scattered_edits_keep_all_the_rest():
    before = [index if index % 3 else "" for index in range(30_000)]
    after = ["new", *(element for index, element in enumerate(before) if index % 100 != 50), "new"]
    pairs = kept(before, after)
    assert all(left == right for left, right in pairs)
    assert len(pairs) == len(after) - 2
