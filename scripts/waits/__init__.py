"""The parts of benchmark_waits.py, some of which benchmark_released.py shares."""
