#!/usr/bin/env python3
from saltus.cli import commands, run_step

run_step(commands.simulate)
