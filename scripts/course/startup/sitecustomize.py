"""Runs before each of a lesson's commands. A thread keeps its turn until it ends, so steps keep one order."""

import sys

sys.setswitchinterval(60)
