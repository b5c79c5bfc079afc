"""Vector code that Numba cannot express, written for the LLVM that comes with it."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

BYTE, INT, INDEX, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
ADDRESS = ir.PointerType()

_engines: list[llvm.ExecutionEngine] = []  # they own the code


@functools.cache
def processor_has(*features: str) -> bool:
    """By LLVM's names."""
    return all(map(llvm.get_host_cpu_features().get, features))


def largest_factor(number: int, most: int) -> int:
    return max(n for n in range(1, most + 1) if number % n == 0)


class Function:
    """A C function, to which `code` adds instructions.

    Indices and addresses are sums of *terms*: an int, a value, or a value and its factor.
    """

    def __init__(self, result: ir.Type, arguments: Sequence[ir.Type], lanes: int) -> None:
        self._module, self.lanes = ir.Module(), lanes
        function = ir.Function(self._module, ir.FunctionType(result, arguments), "entry")
        self.arguments, self.code = function.args, ir.IRBuilder(function.append_basic_block())
        self.ints, self.floats = ir.VectorType(INT, lanes), ir.VectorType(FLOAT, lanes)

    def compile(self, features: Sequence[str]) -> int:
        """Its address, which lasts as long as the process."""
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        enabled = ",".join(f"+{name}" for name in features)
        machine = llvm.Target.from_default_triple().create_target_machine("", enabled, jit=True)
        module = llvm.parse_assembly(str(self._module))
        tuning = llvm.create_pipeline_tuning_options(speed_level=1)
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        _engines.append(engine := llvm.create_mcjit_compiler(module, machine))
        return engine.get_function_address("entry")

    def for_python(self, features: Sequence[str]) -> Callable[..., None]:
        """Compiles one that takes a count and then addresses, and returns nothing."""
        addresses = [ctypes.c_void_p] * (len(self.arguments) - 1)
        return ctypes.CFUNCTYPE(None, ctypes.c_int64, *addresses)(self.compile(features))

    def loop(self, start: Any, stop: Any, step: int = 1) -> Any:
        """A context, whose value starts with the counter."""
        return cgutils.for_range_slice(self.code, *map(self.index, (start, stop, step)))

    def if_given(self, address: Any) -> Any:
        return self.code.if_then(cgutils.is_not_null(self.code, address))

    def variable(self, value: Any) -> Any:
        """A place for `code.load` and `code.store`, which ends up as a register."""
        return cgutils.alloca_once_value(self.code, value)

    def index(self, *terms: Any) -> Any:
        total = INDEX(0)
        for term in terms:
            if isinstance(term, tuple):
                term = self.code.mul(term[0], INDEX(term[1]))
            total = self.code.add(total, INDEX(term) if isinstance(term, int) else term)
        return total

    def address(self, base: Any, *terms: Any) -> Any:
        """So many bytes further on."""
        return self.code.gep(base, [self.index(*terms)], source_etype=BYTE)

    def load(self, kind: ir.Type, base: Any, *terms: Any) -> Any:
        return self.code.load(self.address(base, *terms), typ=kind, align=1)

    def store(self, value: Any, base: Any, *terms: Any) -> None:
        self.code.store(value, self.address(base, *terms), align=1)

    def spread(self, number: Any) -> Any:
        """In every lane."""
        empty = ir.VectorType(number.type, self.lanes)(ir.Undefined)
        first = self.code.insert_element(empty, number, INT(0))
        return self.code.shuffle_vector(first, empty, self.ints(None))

    def limited(self, x: Any, comparison: str, limit: Any) -> Any:
        """`x` in the lanes where it compares so with the limit, and elsewhere the limit."""
        return self.code.select(self.code.fcmp_ordered(comparison, x, limit), x, limit)

    def x86(self, instruction: str, result: ir.Type, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self._module, kind, f"llvm.x86.{instruction}")
        return self.code.call(function, operands)
