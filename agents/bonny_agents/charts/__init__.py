"""Every chart. No other code uses Matplotlib, which the [plot] extra brings."""
