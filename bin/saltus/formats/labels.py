"""What the class labels of libraries and annotations say, as far as is needed to tell TEs from other DNA."""

import re

# The patterns are also run by polars, so they use no look-around.
NOT_A_TE = (
    r"(?i)^(?:(?:other|repeat|unknown)/)?(?:"
    r"(?:micro|mini|macro)?satellite|simple|low.?complexity|tandem|centrom|(?:sub)?telomer|knob|art[ei]fact|nonte|"
    r"segmental|(?:potential.?)?host.?gene|chloroplast|plastid|mitochondri|"
    r"(?:m?sat|ssr|cent|centro|rdna|(?:r|t|m|sn|sno|sc|srp|nc|mi|lnc)?rna|(?:pseudo)?gene|cds)(?:[^a-z]|$))"
)
# The first word of a TE's label, in the styles of RepeatMasker, EDTA, Wicker and Repbase.
TE_CLASS = (
    r"(?i)^(?:LTR|LINE|SINE|DNA(?:auto|nona)?|RC|TIR|MITE|Helitron|PLE|DIRS|Retro(?:trans)?poson|non-?LTR|Class_?I+)"
    r"\??(?:[/: ].*)?$"
)
# DeepTE appends its answer to whatever the header was: rnd-1_family-3#Unknown__ClassI_nLTR_LINE_Jockey.
_DEEPTE = re.compile(r"(.*?)(?:__|^)(ClassI{1,3}(?:_[A-Za-z0-9_]+)?|unknown)")


def is_te(label: str) -> bool:
    """No label, or one that is not known, may be a TE's."""
    return not re.match(NOT_A_TE, label)


def is_unknown(label: str) -> bool:
    """Also EDTA's LTR/unknown."""
    return "unknown" in (label or "unknown").lower()


def name_and_label(word: str) -> tuple[str, str]:
    """The two halves of roo#LTR/Pao."""
    name, marked, label = word.partition("#")
    if not marked and (found := _DEEPTE.fullmatch(word)) and found[1]:
        return found[1], _from_deepte(found[2])
    return name or word, plain_label(label)


def plain_label(label: str) -> str:
    """DeepTE's answer as Order/Superfamily, where the label that it was added to leaves room for it."""
    if "_" not in label or not (found := _DEEPTE.fullmatch(label)):
        return label
    before, answer = found.groups()
    return _from_deepte(answer) if not before or (is_unknown(before) and answer != "unknown") else before


def _from_deepte(answer: str) -> str:
    if answer == "unknown":
        return "Unknown"
    te_class, *ranks = answer.split("_")
    ranks = [rank for rank in ranks if rank not in ("nLTR", "nMITE", "unknown")]
    if te_class == "ClassIII":
        return "RC/Helitron"
    if te_class == "ClassII":
        return "/".join(ranks[:2]) or "DNA"
    return "/".join(ranks) or te_class
