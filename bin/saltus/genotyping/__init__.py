"""The one genotyper: fragments weighed against alleles, their likelihoods, and the priors."""
