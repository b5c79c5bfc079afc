"""The common fate graph (Graepel et al., 2001): a node for each group, and for each empty point.

Axes: B boards, P points, E edges.
"""

import numpy as np

from azero.base.kernels import kernel

BESIDE_EMPTY, FROM_LARGER, FROM_SMALLER = RELATIONS = range(3)


@kernel
def fate_graphs(
    labels: np.ndarray, stones: np.ndarray, near: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From the results of `groups_of`, and `neighbours_of`.

    Returns each point's node [B, P], each node's first point [B, P], the senders, receivers and
    relations [3, B, E] of an edge each way between nodes that touch, and their counts [2, B].
    Between two groups, the relation tells whether the sender has more stones.
    """
    count, points = labels.shape
    nodes, firsts = np.zeros(labels.shape, np.int32), np.zeros(labels.shape, np.int32)
    edges, counts = np.zeros((3, count, room), np.int32), np.zeros((2, count), np.int32)
    joined_in = np.full((points, points), -1, np.int32)  # the last board with that edge
    for b in range(count):
        for point in range(points):
            if 0 <= labels[b, point] < point:
                nodes[b, point] = nodes[b, labels[b, point]]
            else:
                nodes[b, point], firsts[b, counts[0, b]] = counts[0, b], point
                counts[0, b] += 1
        for point in range(points):
            for k in range(4):
                sender, receiver = nodes[b, near[point, k]], nodes[b, point]
                if sender == receiver or joined_in[sender, receiver] == b:
                    continue
                theirs, own, e = stones[b, near[point, k]], stones[b, point], counts[1, b]
                relation = FROM_LARGER if theirs > own else FROM_SMALLER
                edges[0, b, e], edges[1, b, e], joined_in[sender, receiver] = sender, receiver, b
                edges[2, b, e] = relation if theirs and own else BESIDE_EMPTY
                counts[1, b] += 1
    return nodes, firsts, edges, counts
