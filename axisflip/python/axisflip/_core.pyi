from collections.abc import Sequence

NUMERIC_TYPES: dict[str, int]
CONJUGATE: int
SATURATE: int
HAS_CUDA: bool

class OverlapError(ValueError): ...

class Plan:
    def __init__(
        self,
        shape: Sequence[int],
        axes: Sequence[int],
        element_bytes: int,
        input_strides: Sequence[int],
        output_strides: Sequence[int],
    ) -> None: ...
    def execute(self, input: int, output: int, stream: int) -> None: ...
    def execute_host(self, input: int, output: int, threads: int) -> None: ...

def execute(
    input: object,
    output: object,
    axes: Sequence[int],
    options: tuple[int, int, complex, complex, int, int, object, int] | None,
    stream: int,
    threads: int,
) -> None: ...
def execute_many(moves: Sequence[tuple[object, object, Sequence[int]]], stream: int, threads: int) -> None: ...
def host_target() -> str: ...
