"""Each candidate's domains and lineage, and InpactorDB's five filters."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from saltus.classify.batch import STOP, chunks
from saltus.classify.limits import LONGEST
from saltus.classify.taxonomy import SUPERFAMILY, cut
from saltus.formats.library import Entry
from saltus.library.matcher import Matcher
from saltus.ltr.domains import Domain, find_domains
from saltus.ltr.lineages import CLASSES, LINEAGES, class_probabilities
from saltus.ltr.model import LineageModel
from saltus.ltr.nested import Span, inverted_repeats, known_stretches
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.table import Array

LENGTH_TOLERANCE = 0.2
LEAST_DOMAINS, LEAST_COVER = 3, 0.5  # and the share of its profile that a domain needs to count
SURE_BITS = 45  # of a transposase
CONTRADICTION = 28  # bits by which a domain must prefer another lineage
SHORTEST_NESTED = 80  # bases that match a class II library
Screened = dict[str, Any]


def screen(candidates: list[Entry], model: LineageModel, class_two: Matcher | None, threads: int) -> list[Screened]:
    """For each candidate: its fields, `path`, `strand`, `domains`, and the `reasons` to reject it with details."""
    parts = (candidates[rows] for rows in chunks([c.sequence for c in candidates], 200_000) if candidates)
    progress, screened = Progress("Finding domains", "elements", len(candidates)), []
    for part in ordered_map(partial(_screen_part, model=model, class_two=class_two), parts, threads):
        screened += part
        progress.advance(len(part))
    return screened


def _screen_part(candidates: list[Entry], model: LineageModel, class_two: Matcher | None) -> list[Screened]:
    sequences = [c.sequence if len(c.sequence) <= LONGEST else b"N" for c in candidates]
    searches = {
        "inverted repeats": inverted_repeats(sequences),
        "k-mers of known elements": known_stretches(sequences, model.class_two_kmers),
        "a match to the class II library": _library_matches(sequences, class_two),
    }
    nested = {row: (what, *span) for what, found in searches.items() for row, span in found.items()}
    return [
        _judge(candidate, domains, nested.get(row), model)
        for row, (candidate, domains) in enumerate(
            zip(candidates, find_domains(model.locators, sequences), strict=True)
        )
    ]


def _library_matches(sequences: Sequence[bytes], class_two: Matcher | None) -> dict[int, Span]:
    if class_two is None:
        return {}
    hits = class_two.match([sequence.decode() or "N" for sequence in sequences], longer_seeds=2)
    long = hits[hits.query_end - hits.query_start >= SHORTEST_NESTED]
    return dict(
        zip(long.query.tolist(), zip(long.query_start.tolist(), long.query_end.tolist(), strict=True), strict=True)
    )


def _judge(
    candidate: Entry, domains: list[Domain], nested: tuple[str, int, int] | None, model: LineageModel
) -> Screened:
    core, lags = [domain for domain in domains if model.is_core(domain)], model.lags(domains)
    best = int(class_probabilities(lags, is_plant=True).argmax())
    path = CLASSES[best] if core else ""
    class_of = {domain.start: CLASSES[lag.argmin()] for domain, lag in zip(core, lags, strict=True)}
    described = [
        {"name": (found := model.locators[d.locator]).domain, "path": class_of.get(d.start, found.path)}
        | {"start": d.start, "end": d.end, "strand": d.strand, "bits": round(d.bits, 1), "pieces": d.pieces}
        for d in domains
    ]
    reasons = _contradictions(core, lags, best, model)
    length, (shortest, longest) = len(candidate.sequence), model.card["lengths"].get(path, (0, LONGEST))
    if not (1 - LENGTH_TOLERANCE) * shortest <= length <= min((1 + LENGTH_TOLERANCE) * longest, LONGEST):
        reasons["length"] = f"{length} bases, against {shortest} to {longest}"
    cover: dict[str, float] = defaultdict(float)
    for domain in core:
        cover[model.locators[domain.locator].domain] += (domain.residues < STOP).mean()
    if len(names := sorted(name for name in cover if cover[name] >= LEAST_COVER)) < LEAST_DOMAINS:
        reasons["few_domains"] = " and ".join(names) or "no domain"
    for domain in domains:
        if not model.is_core(domain) and domain.bits >= SURE_BITS:
            nested = f"a {model.locators[domain.locator].path.rpartition('/')[2]} protein", domain.start, domain.end
    if nested and core:
        reasons["nested_class_II"] = f"{nested[0]} at {nested[1] + 1}-{nested[2]}"
    if not reasons and path not in LINEAGES:
        reasons["no_lineage"] = "none of the 14 plant lineages fits best"
    strand = -1 if sum(domain.strand * domain.bits for domain in core) < 0 else 1
    return candidate._asdict() | {"path": path, "strand": strand, "domains": described, "reasons": reasons}


def _contradictions(core: list[Domain], lags: list[Array], best: int, model: LineageModel) -> dict[str, str]:
    found = {}
    for domain, lag in zip(core, lags, strict=True):
        locator, closest = model.locators[domain.locator], lag[: len(LINEAGES)].argmin()
        lineage = LINEAGES[closest]
        detail = f"{locator.domain} of {lineage.rpartition('/')[2]} in {CLASSES[best].rpartition('/')[2]}"
        if locator.path != cut(CLASSES[best], SUPERFAMILY):
            found["mixed_superfamilies"] = detail
        elif lag[best] - lag[closest] >= CONTRADICTION:
            found["mixed_lineages"] = detail
    return found
