import numpy as np
import pytest
from kmeans import cluster
from sklearn.metrics import adjusted_rand_score


@pytest.mark.parametrize("k", [2, 3])
def test_finds_the_blobs(random, k):
    truth = random.permutation(np.arange(60) % k)
    points = 20.0 * np.eye(3)[truth] + random.normal(size=(60, 3))
    assert adjusted_rand_score(truth, cluster(points, k)) == 1
