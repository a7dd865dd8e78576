"""The links around each candidate, joined to their hits in the candidate's family."""

import numpy as np

from saltus.table import Table, between, pick


def links_near(links: Table, hits: Table, sites: Table, reach: int) -> Table:
    """One row for each candidate (`site`) and link whose junction is within `reach` of it.

    `hit` is the link's row in `hits` for the candidate's family, or -1; `any_hit` says that it matches some family.
    """
    site, link = between(links.junction, sites.start - reach, sites.end + reach)
    keys = hits.link << 24 | hits.family
    wanted = link << 24 | sites.family[site]
    place = np.searchsorted(keys, wanted)
    place[place == len(keys)] = -1
    return links.without("sequence")[link].assign(
        site=site,
        link=link,
        hit=np.where(pick(keys, place, -1) == wanted, place, -1),
        any_hit=np.searchsorted(hits.link, link, "right") > np.searchsorted(hits.link, link),
    )


def hit_columns(hits: Table, near: Table) -> Table:
    """The family's hit for each row of `near`; every column is -1 where there is none, and the strand 0."""
    return Table(
        **{name: pick(column, near.hit, 0 if name == "strand" else -1) for name, column in hits.columns.items()}
    )
