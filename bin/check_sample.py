#!/usr/bin/env python3
from saltus.cli import run_step, steps

run_step(steps.check_sample)
