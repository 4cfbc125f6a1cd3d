"""The ways to run a graph: TensorRT on a GPU, and ONNX Runtime on the CPU."""
