"""`python -m benchmarks.ablation`."""

from benchmarks.ablation.table import main

if __name__ == "__main__":
    main()
