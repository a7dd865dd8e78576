"""From judged candidates to calls: each event once, with its allele and its filter."""
