"""Which convolutions of a graph may be INT8, and how much work each is."""

from collections import defaultdict
from collections.abc import Collection

import onnx

from edgecount.export.graph import conv_flops
from edgecount.runtime.graph_edit import shapes_in

_FEWEST_OUTPUTS = 8  # anything thinner is a head or a gate, where one rounding is a large error


def readers_of(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """Gives the nodes that read each tensor."""
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    return readers


class Layers:
    """A layer is named by its output tensor, since nodes need not have names."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph, shapes = model.graph, shapes_in(model)
        self._graph, self._readers = graph, readers_of(graph)
        self.work = conv_flops(model)
        self.shapes = shapes
        constants = {tensor.name for tensor in graph.initializer}
        feeds_conv: set[str] = set()
        self.eligible: dict[str, onnx.NodeProto] = {}
        for node in reversed(graph.node):
            is_head = not feeds_conv.intersection(node.output)
            if node.op_type == "Conv" or not is_head:
                feeds_conv.update(node.input)
            if node.op_type == "Conv" and not is_head and constants.issuperset(node.input[1:]):
                (_, inputs, *_), (_, outputs, *cells) = (
                    shapes[name] for name in (node.input[0], node.output[0])
                )
                if inputs > 1 and outputs >= _FEWEST_OUTPUTS and max(cells) > 1:
                    self.eligible[node.output[0]] = node

    def share(self, layers: Collection[str]) -> float:
        """Gives these layers' share of all the convolutions' work."""
        return sum(self.work[name] for name in layers) / sum(self.work.values())

    def quantised_inputs(self, layers: Collection[str]) -> list[tuple[str, int]]:
        """Says where activations get a Q/DQ pair, as a node's output and the index of its input.

        TensorRT fuses convolution, add and ReLU into one INT8 kernel only if the add's other input
        is INT8 too and nothing stands between the convolution and the add.
        """
        places = [(name, 0) for name in layers]
        for node in self._graph.node:
            if node.op_type == "Add" and self._joins_maps(node) and self._feeds(node, layers):
                fused = [
                    i
                    for i, t in enumerate(node.input)
                    if t in layers and len(self._readers[t]) == 1
                ]
                places += [(node.output[0], i) for i in (0, 1) if i not in fused[:1]]
        return places

    def _joins_maps(self, node: onnx.NodeProto) -> bool:
        first, second = (self.shapes.get(name) for name in node.input)
        return first == second and len(first or ()) == 4

    def _feeds(self, node: onnx.NodeProto, layers: Collection[str]) -> bool:
        return any(
            reader.output[0] in layers or (reader.op_type == "Relu" and self._feeds(reader, layers))
            for reader in self._readers[node.output[0]]
        )

    def measured_tensors(self) -> list[str]:
        """Gives all the tensors that need a range, whichever layers end up INT8."""
        nodes = {node.output[0]: node for node in self._graph.node}
        return sorted(
            {
                tensor
                for name, _ in self.quantised_inputs(self.eligible)
                for tensor in nodes[name].input[: 1 if name in self.eligible else 2]
            }
        )
