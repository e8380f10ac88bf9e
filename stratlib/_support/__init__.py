"""What every part needs: input checks, caches, threads and processes, and atomic files."""
