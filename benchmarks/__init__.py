"""Each benchmark measures a figure beside its peer or baseline, in one run."""
