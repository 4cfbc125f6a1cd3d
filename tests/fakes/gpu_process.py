"""The fake GPU's arithmetic in a process of its own, with an ONNX Runtime of its own.

It is for a machine whose installed one aborts, and which is too slow for NumPy.
"""

import pickle
import subprocess
import sys
import weakref
from types import SimpleNamespace


def _send(value, pipe):
    pickle.dump(value, pipe)
    pipe.flush()


class InAnotherProcess:
    def __init__(self, library, graph):
        command = sys.executable, "-m", __name__, library
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self._child.communicate)
        inputs, outputs = self._ask(graph)
        self.get_inputs, self.get_outputs = inputs.copy, outputs.copy

    def _ask(self, question):
        _send(question, self._child.stdin)
        return pickle.load(self._child.stdout)

    def run(self, names, inputs):
        return self._ask((names, inputs))


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    from tests.fakes.tensorrt import in_onnx_runtime

    session = in_onnx_runtime(pickle.load(sys.stdin.buffer))
    ends = session.get_inputs(), session.get_outputs()
    described = [
        [SimpleNamespace(name=t.name, shape=t.shape, type=t.type) for t in end] for end in ends
    ]
    _send(described, sys.stdout.buffer)
    while sys.stdin.buffer.peek(1):
        _send(session.run(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
