"""Finding candidates: the steps that both methods share, and the forests that judge them."""
