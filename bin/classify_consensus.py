#!/usr/bin/env python3
from saltus.cli import classifying, run_step

run_step(classifying.classify)
