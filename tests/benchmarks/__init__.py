"""Timing studies against other libraries. `make bench` runs them and writes docs/performance.md."""
