"""Motion sensor processing: resampling, attitude estimation and relative tracking."""
