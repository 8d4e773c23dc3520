"""The Mann-Whitney count behind the area under a ROC curve."""

from demarcate.arrays import Floats
from demarcate.kernels.compile import kernel


@kernel
def concordance(
    positives: Floats, positive_weights: Floats, negatives: Floats, negative_weights: Floats
) -> float:
    """The weight of pairs whose positive scores higher, a tie counting half.

    Both sets of scores are ascending. Empty weights stand for ones.
    """
    weighted = len(positive_weights) > 0
    below = through = 0
    weight_below = weight_through = total = 0.0
    for i in range(len(positives)):
        while below < len(negatives) and negatives[below] < positives[i]:
            weight_below += negative_weights[below] if weighted else 1.0
            below += 1
        if through < below:
            through, weight_through = below, weight_below
        while through < len(negatives) and negatives[through] <= positives[i]:
            weight_through += negative_weights[through] if weighted else 1.0
            through += 1
        total += (positive_weights[i] if weighted else 1.0) * (weight_below + weight_through)
    return total / 2
