"""The buffer, stream and graph code, on the fake and on any real GPU. No TensorRT is needed."""

import inspect

import numpy as np
import pytest

from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.cuda import Cuda, CudaError, CudaPipeline, TensorSpec
from tests.fakes.cuda import FakeCuda

FRAME = (1, 768, 1024, 3)


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.gpu)])
def cuda(request):
    if request.param == "fake":
        request.getfixturevalue("fake_cuda")
    return Cuda()


def echo(cuda, capturable=True):
    """A pipeline whose network copies its input to its output."""
    byte = np.dtype(np.uint8)
    tensors = {"in": TensorSpec(FRAME, byte, True), "out": TensorSpec(FRAME, byte, False)}
    pipeline, calls = CudaPipeline(cuda, tensors), []

    def compute(stream):
        calls.append(stream)
        if len(calls) == 2 and not capturable:
            raise EdgecountError("not capturable")
        kind = cuda.api.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        ends = pipeline.device["out"], pipeline.device["in"]
        cuda("cudaMemcpyAsync", *ends, pipeline.host["in"].nbytes, kind, stream)

    pipeline.prepare(compute)
    return pipeline, calls


@pytest.mark.parametrize("capturable", [True, False])
def test_every_run_gives_that_frames_output(cuda, capturable):
    pipeline, calls = echo(cuda, capturable)
    for seed in range(5):
        frame = np.random.default_rng(seed).integers(0, 256, FRAME, np.uint8)
        pipeline.host["in"][:] = frame
        pipeline.run()
        assert np.array_equal(pipeline.host["out"], frame)
    assert pipeline.replays_graph == capturable
    assert len(calls) == (2 if capturable else 7)
    pipeline.close()
    pipeline.close()


@pytest.mark.gpu
def test_closing_returns_the_gpus_memory():
    cuda = Cuda()
    echo(cuda)[0].close()
    before = cuda("cudaMemGetInfo")
    for _ in range(100):
        echo(cuda)[0].close()
    assert before - cuda("cudaMemGetInfo") < 100 << 20  # a leak would be 470 MB


@pytest.mark.gpu
def test_a_real_failure_is_raised_by_name():
    cuda = Cuda()
    with pytest.raises(CudaError, match="cudaMalloc failed with cudaErrorMemoryAllocation"):
        cuda("cudaMalloc", 1 << 50)
    cuda.api.cudaGetLastError()


def test_the_fake_has_the_real_bindings_names_and_arguments():
    real = pytest.importorskip("cuda.bindings.runtime")
    names = [name for name in vars(FakeCuda) if name.startswith("cuda")]
    assert len(names) > 15
    for name in names:
        ours, theirs = getattr(FakeCuda, name), getattr(real, name)
        if inspect.isfunction(ours):
            arguments = list(inspect.signature(ours).parameters)[1:]
            assert arguments == list(inspect.signature(theirs).parameters), name
        elif inspect.isclass(ours):
            assert all(hasattr(theirs, member.name) for member in ours), name
