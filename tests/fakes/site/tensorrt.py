import sys

from tests.fakes import unit

sys.modules[__name__] = unit.tensorrt()
