"""Sparse-code shrinkage: learning a basis, drawing it, and denoising with it. No neural network."""
