"""How much one command may use."""

from dataclasses import dataclass

from scopefs.vfs.errors import TooLarge
from scopefs.vfs.policy import MIB


@dataclass(frozen=True, kw_only=True)
class ShellLimits:
    input_bytes: int = 256 * MIB
    """The scope's files that are copied in, together."""
    input_files: int = 20_000
    written_bytes: int = 256 * MIB
    """What may be added to the working folder, and again to each scratch folder."""
    written_files: int = 10_000
    """New files and folders, wherever they are."""
    memory_bytes: int = 1024 * MIB
    processes: int = 128
    """Threads count too."""
    output_bytes: int = 20 << 10
    """How much is kept of stdout, and of stderr: half from the start and half from the end."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not isinstance(value, int) or value < 1:
                raise ValueError(f"{name} must be a whole number over 0, not {value!r}")

    def too_many_bytes(self) -> TooLarge:
        return TooLarge(
            f"It reached the limit of {self.written_bytes:,} bytes written. Write less."
        )

    def too_many_files(self) -> TooLarge:
        return TooLarge(f"It made over {self.written_files:,} files and folders. Make fewer.")

    def too_much_memory(self) -> TooLarge:
        return TooLarge(f"It used over {self.memory_bytes:,} bytes of memory. Do less at once.")
