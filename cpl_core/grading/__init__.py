"""All that uses a finished run: predicting, calibrating, weighing its columns, and ONNX."""
