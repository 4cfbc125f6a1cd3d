"""From a model to a checked FP16 or INT8 graph, and its TensorRT engine."""
