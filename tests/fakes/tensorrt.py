"""A strict stand-in for TensorRT 10 that computes with ONNX Runtime, on the fake CUDA's memory."""

import weakref
from enum import IntEnum
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

_WEAK = b"weakly typed"
_TYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}


def in_onnx_runtime(graph):
    from edgecount.runtime.backends.ort import open_session, quantising_in_fp32

    return open_session(quantising_in_fp32(graph))


class InNumpy:
    """As much of an ONNX Runtime session as the fake needs, for where there is none."""

    def __init__(self, graph):
        import onnx.reference

        model = onnx.load_from_string(graph)
        self.run = onnx.reference.ReferenceEvaluator(model).run
        self.get_inputs = lambda: [self._tensor(one, "uint8") for one in model.graph.input]
        self.get_outputs = lambda: [self._tensor(one, "float") for one in model.graph.output]

    @staticmethod
    def _tensor(value, kind):
        shape = [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
        return SimpleNamespace(name=value.name, shape=shape, type=f"tensor({kind})")


def fake_tensorrt(cuda, version="10.3.0", open_session=in_onnx_runtime):
    trt = ModuleType("tensorrt")
    trt.__spec__, trt.__version__ = ModuleSpec("tensorrt", None), version
    # For tests to steer and watch; the product cannot use these, or test_tensorrt_names fails.
    trt.fake = fake = SimpleNamespace(alive=weakref.WeakSet(), caches=[], spoil=1.0, fails=set())
    fake.while_building = lambda: None

    def stamp():
        return f"{trt.__version__}|{cuda.gpu_name}{'' if cuda.sms == 8 else cuda.sms}|".encode()

    class Logger:
        ERROR = 1

        def __init__(self, severity):
            pass

    class ITimingCache:
        def __init__(self, saved):
            self._saved = saved

        def serialize(self):
            return memoryview(stamp())

    class IBuilderConfig:
        def set_memory_pool_limit(self, pool, pool_size):
            assert pool_size > 0

        def clear_flag(self, flag):
            pass

        def set_flag(self, flag):
            fake.flags.add(flag)

        def create_timing_cache(self, serialized_timing_cache):
            return ITimingCache(serialized_timing_cache)

        def set_timing_cache(self, cache, ignore_mismatch):
            fake.caches.append(cache._saved)
            return cache._saved in (b"", stamp())

    class Builder:
        def __init__(self, logger):
            assert isinstance(logger, Logger)

        def create_network(self, flags):
            strong = flags == 1 << trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED
            assert strong or (flags == 0 and trt.__version__.startswith("10."))
            layers = [SimpleNamespace(type=kind, precision=None) for kind in trt.LayerType]
            fake.flags = set()
            return SimpleNamespace(strong=strong, num_layers=2, get_layer=layers.__getitem__)

        def create_builder_config(self):
            return IBuilderConfig()

        def build_serialized_network(self, network, config):
            assert network.strong != bool(fake.flags)
            pinned = [network.get_layer(index).precision for index in range(2)]
            assert pinned == [None, None if network.strong else trt.float32]
            if "half scales" in fake.fails and b"scale_fp16" in network.graph:
                return None
            if "typed fp16" in fake.fails and b"_fp16" in network.graph:
                return None
            if "int8" in fake.fails and b"QuantizeLinear" in network.graph:
                return None
            fake.while_building()
            mark = b"" if network.strong else _WEAK
            return None if "build" in fake.fails else memoryview(stamp() + mark + network.graph)

    class OnnxParser:
        num_errors = 1

        def __init__(self, network, logger):
            self._network = network

        def parse(self, model):
            self._network.graph = model
            return "parse" not in fake.fails

        def get_error(self, index):
            return "an unsupported node"

    class Runtime:
        def __init__(self, logger):
            fake.alive.add(self)

        def deserialize_cuda_engine(self, plan):
            if plan.startswith(stamp()) and "load" not in fake.fails:
                graph = plan[len(stamp()) :]
                return ICudaEngine(self, graph.removeprefix(_WEAK), graph.startswith(_WEAK))
            return None

    class ICudaEngine:
        def __init__(self, runtime, graph, is_weakly_typed):
            self._spoil = 1.5 if is_weakly_typed and "flag's counts" in fake.fails else 1.0
            fake.alive.add(self)
            self._runtime = weakref.ref(runtime)
            self._session = session = open_session(graph)
            # Outputs first: nothing may depend on the order.
            self._tensors = {t.name: t for t in session.get_outputs() + session.get_inputs()}
            self.num_io_tensors = len(self._tensors)

        def get_tensor_name(self, index):
            return list(self._tensors)[index]

        def get_tensor_shape(self, name):
            return self._tensors[name].shape

        def get_tensor_dtype(self, name):
            return self._tensors[name].type

        def get_tensor_mode(self, name):
            inputs = [tensor.name for tensor in self._session.get_inputs()]
            return trt.TensorIOMode.INPUT if name in inputs else trt.TensorIOMode.OUTPUT

        def create_execution_context(self):
            return None if "context" in fake.fails else IExecutionContext(self)

    class IExecutionContext:
        def __init__(self, engine):
            fake.alive.add(self)
            self._engine, self._addresses, self._has_run = weakref.ref(engine), {}, False

        def set_tensor_address(self, name, memory):
            assert type(memory) is int
            self._addresses[name] = memory
            return "address" not in fake.fails

        def execute_async_v3(self, stream_handle):
            assert self._has_run or cuda.capture is None, "captured before a first plain run"
            self._has_run, context = True, weakref.ref(self)
            cuda.enqueue(stream_handle, lambda: context()._compute())
            return "execute" not in fake.fails

        def _compute(self):
            engine = self._engine()
            assert engine._runtime(), "the runtime went before its engine"
            arrays = {
                name: cuda.device[self._addresses[name]].view(_TYPES[t.type]).reshape(t.shape)
                for name, t in engine._tensors.items()
            }
            inputs = {t.name: arrays.pop(t.name) for t in engine._session.get_inputs()}
            for name, values in zip(arrays, engine._session.run(list(arrays), inputs), strict=True):
                arrays[name][:] = values * fake.spoil * engine._spoil

    trt.Logger, trt.Builder, trt.OnnxParser, trt.Runtime = Logger, Builder, OnnxParser, Runtime
    trt.nptype = _TYPES.__getitem__
    trt.TensorIOMode = IntEnum("TensorIOMode", "INPUT OUTPUT")
    trt.MemoryPoolType = IntEnum("MemoryPoolType", "WORKSPACE")
    trt.LayerType, trt.float32 = IntEnum("LayerType", "CONVOLUTION REDUCE"), object()

    def become(version):
        trt.__version__, ten = version, version.startswith("10.")
        flags = "TF32 FP16 INT8 PREFER_PRECISION_CONSTRAINTS" if ten else "TF32"
        trt.BuilderFlag = IntEnum("BuilderFlag", flags)
        trt.NetworkDefinitionCreationFlag = IntEnum("Flag", {"STRONGLY_TYPED": int(ten)})

    fake.become = become
    become(version)
    return trt
