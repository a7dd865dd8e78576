"""A given annotation, checked against the sequence: it fits the reference, its rows are TEs, and of which families."""

from collections import Counter, defaultdict
from pathlib import Path

import pysam

from saltus.errors import InputError
from saltus.formats.annotation import Annotation, Copy
from saltus.formats.labels import is_unknown
from saltus.formats.library import Entry
from saltus.library.fit import COMPARED_ROWS, REMEDY, LibraryFit, bases_of, check_repeated, is_sequenced, share_related
from saltus.library.identify import Identifier, rows_by_family, spread
from saltus.library.matcher import Matcher
from saltus.library.resemblance import Resemblance
from saltus.library.tandems import is_tandem
from saltus.progress import log

SHORTEST_PLACED = 60  # a shorter old fragment is like anything, so it cannot show whether the annotation fits
SCREENED_ROWS = 20  # of each name, to tell whether it is a TE's
LEAST_RECURRING = 0.5  # of them; a gene may have a duplicated exon


def verified(
    path: Path, annotation: Annotation, genome: Path, library: list[Entry], threads: int, workdir: Path
) -> tuple[list[Copy], dict[str, str]]:
    """The copies in order, and the class of each family that the annotation gives one."""
    given, families = annotation.copies, {entry.name for entry in library}
    with pysam.FastaFile(str(genome)) as fasta:
        named, is_placed = given, False
        if library:
            resemblance = Resemblance(fasta, library)
            identifier = Identifier(fasta, Matcher([entry[:2] for entry in library], workdir), resemblance, threads)
            is_placed = LibraryFit(path, fasta, identifier, resemblance).check(_long(given))
            named = identifier.identify(given)
        others = _rows_of_no_te(named, families, annotation, fasta)
        kept = [row for row in range(len(given)) if row not in others]
        if not kept or (library and not _shows_a_te([named[row] for row in kept], families, annotation, fasta)):
            raise InputError(
                f"{path} does not fit the reference, or does not list TEs: no row has a TE's class, matches "
                f"{'the' if library else 'a'} library, or is like another row. {REMEDY}"
            )
        if not is_placed:
            check_repeated(path, _long([given[row] for row in kept]), fasta)
    names = Counter((given[row].family, named[row].family) for row in kept)
    _report(path, names, len(others))
    # Two rows for one place may have become the same.
    return sorted(dict.fromkeys(named[row] for row in kept)), _labels(names, annotation.labels)


def _long(copies: list[Copy]) -> list[Copy]:
    return [copy for copy in copies if copy.end - copy.start >= SHORTEST_PLACED]


def _has_class(family: str, labels: dict[str, str]) -> bool:
    return not is_unknown(labels.get(family, "").partition("/")[0])


def _rows_of_no_te(copies: list[Copy], families: set[str], annotation: Annotation, genome: pysam.FastaFile) -> set[int]:
    """Of rows that neither the library nor a class speaks for: tandem repeats, and doubtful ones that do not recur."""
    others: set[int] = set()
    for name, rows in rows_by_family(copies).items():
        if name in families or _has_class(name, annotation.labels):
            continue
        sample = [copies[row] for row in spread(rows, SCREENED_ROWS)]
        tandems = [is_tandem(bases_of(copy, genome)) for copy in sample]
        if all(tandems) or (name in annotation.doubtful and not _recurs(sample, genome)):
            others.update(rows)
        elif any(tandems):
            others.update(row for row in rows if is_tandem(bases_of(copies[row], genome)))
    return others


def _recurs(sample: list[Copy], genome: pysam.FastaFile) -> bool:
    """Whether rows of one name are copies of one another, as the exons of a gene are not."""
    return bool(sample[0].family) and share_related(sample, genome) >= LEAST_RECURRING


def _shows_a_te(copies: list[Copy], families: set[str], annotation: Annotation, genome: pysam.FastaFile) -> bool:
    """Rows that are masked in the reference cannot show it, and are given the benefit of the doubt."""
    if any(copy.family in families or copy.family in annotation.labels for copy in copies):
        return True
    sample = [copy._replace(family="") for copy in spread(copies, COMPARED_ROWS)]
    return not any(is_sequenced(copy, genome) for copy in sample) or share_related(sample, genome) > 0


def _report(path: Path, names: Counter[tuple[str, str]], left_out: int) -> None:
    if renamed := Counter({(before, after): count for (before, after), count in names.items() if before != after}):
        [((before, after), _)] = renamed.most_common(1)
        log.info("%s: %d rows take the family that they match, such as %s for %s", path, renamed.total(), after, before)
    if left_out:
        log.info("%s: %d rows are left out, as tandem repeats or with no sign of being TEs", path, left_out)


def _labels(names: Counter[tuple[str, str]], labels: dict[str, str]) -> dict[str, str]:
    """A family has the class of most of its copies. `names` counts them by their given name and their family."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for (before, after), count in names.items():
        if _has_class(before, labels):
            votes[after][labels[before]] += count
    return {family: counts.most_common(1)[0][0] for family, counts in votes.items()}
