#!/usr/bin/env python3
from saltus.cli import library_steps, run_step

run_step(library_steps.split_consensus)
