"""Speed, measured on whatever hardware is here: python -m benchmarks --help"""
