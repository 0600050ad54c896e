"""The NumPy face of the compiled core. Internal: its public calls are exported by ``gbald``."""
