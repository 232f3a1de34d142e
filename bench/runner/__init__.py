"""The benchmark: starts each server on loopback, loads it, and writes docs/performance.md."""
