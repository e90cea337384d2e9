import numpy as np

from foveate.hw.reference.tokens import importance, surviving


def test_columns_are_summed_over_heads_and_queries_and_the_class_token_stays():
    attention = np.array([[[0, 65535, 3], [1, 65535, 2]], [[0, 0, 4], [0, 2, 0]]], dtype=np.uint16)
    assert importance(attention).tolist() == [1, 131072, 9]
    assert [surviving(importance(attention), t).tolist() for t in (9, 10, 131073)] == [[0, 1, 2], [0, 1], [0]]
