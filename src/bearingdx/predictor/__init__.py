"""The saved model: windows, front end, calibration and rejection, over PyTorch or ONNX Runtime."""
