"""What every layer leans on: threads, compiled kernels, progress, memory, writing and errors."""
