import pickle

import numpy as np
import pytest

from sidelight.store.stack import LazyStack, RowFile

ARRAY = np.arange(7 * 3 * 2, dtype=np.float16).reshape(7, 3, 2)
at = np.s_


@pytest.fixture
def stack():
    file = RowFile(ARRAY[0])
    for rows in ([4, 0, 6], [1, 2, 5, 3]):
        file[rows] = ARRAY[rows]
    return LazyStack(ARRAY.shape, ARRAY.dtype, file.read)


@pytest.mark.parametrize(
    "index",
    [
        at[2],
        at[-1],
        at[:],
        at[5:99],
        at[3:3],
        at[::-2],
        at[[6, 0, 1, 2, 2]],
        at[ARRAY[:, 0, 0] > 10],
        at[np.array([[0, 1], [5, 4]])],
        at[1:4, 2],
        at[:, [2, 0]],
        at[4, 1],
        at[[5, 1, 5], [0, 1, 2]],
        at[[5, 1], ..., 0],
    ],
    ids=repr,
)
def test_indexing_agrees_with_numpy(stack, index):
    np.testing.assert_array_equal(stack[index], ARRAY[index], strict=True)


@pytest.mark.parametrize("index", [7, -8, [0, 7]])
def test_a_row_past_the_end_is_an_error(stack, index):
    with pytest.raises(IndexError):
        stack[index]


def test_it_converts_and_travels_as_an_array(stack):
    assert (stack.shape, stack.nbytes) == (ARRAY.shape, ARRAY.nbytes)
    for copy in (np.asarray(stack), np.stack(list(stack)), pickle.loads(pickle.dumps(stack))):
        np.testing.assert_array_equal(copy, ARRAY, strict=True)
