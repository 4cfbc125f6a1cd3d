import sys

from tests.fakes import unit

unit.start(sys.meta_path)
