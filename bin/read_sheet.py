#!/usr/bin/env python3
from saltus.cli import input_steps, run_step

run_step(input_steps.read_sheet)
