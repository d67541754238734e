import numpy as np


def cluster(points, k):
    # *** begin ***
    centres = points[:1]
    while len(centres) < k:
        distances = np.linalg.norm(points[:, None] - centres, axis=2)
        centres = np.vstack([centres, points[distances.min(axis=1).argmax()]])
    for _ in range(20):
        labels = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = np.array([points[labels == j].mean(axis=0) for j in range(k)])
    return labels
    # *** end ***
