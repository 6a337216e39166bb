"""The comparisons that benches/compare.py runs. `timing` has the method, and `sections` a module for each table."""
