"""The Open Inference Protocol: tensors in and out, around the same prediction as `/predict`."""
