"""From counts of fragments to the allele's share of a sample's DNA."""

import numpy as np

from saltus.table import Array, ratio

Z = 1.96
# The log of an allele's true advantage varies this much from site to site, with the repeats around it.
SITE_SD = 0.25
# A deletion's one junction needs more of a read on each side to be seen than the reference allele does.
ABSENCE_ADVANTAGE = 0.85


def allele_fraction(supporting: Array, opposing: Array, advantage: Array | float) -> dict[str, Array]:
    """The `fraction`, with Wilson's 95% interval from `low` to `high`.

    `advantage` is how many times more readily the allele is seen: an insertion has two junctions to the site's one.
    """
    total = np.maximum(supporting + opposing, 1).astype(np.float32)
    share = ratio(supporting, total)
    total /= 1 + total * share * (1 - share) * SITE_SD**2  # so many fragments would have this variance by chance alone
    middle = (share + Z**2 / (2 * total)) / (1 + Z**2 / total)
    spread = Z * np.sqrt(share * (1 - share) / total + Z**2 / (4 * total**2)) / (1 + Z**2 / total)
    shares = {"fraction": share, "low": middle - spread, "high": middle + spread}
    return {name: (s / (s + advantage * (1 - s))).clip(0, 1).astype(np.float32) for name, s in shares.items()}
