"""Many samples: their sites merged, genotyped in each, and grouped into families where there is no library."""
