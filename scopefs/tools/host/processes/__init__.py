"""Runs other programs, for the shell and for script tools alike."""
