"""What every package shares: kernels, input, labels, results, threads and errors."""
