"""Plant LTR retrotransposons: their domains and lineages, and curating a library of them, after InpactorDB."""
