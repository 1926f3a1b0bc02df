"""How a task's process holds on to memory."""


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones in place of asking the
    kernel for fresh pages for each array. See M_MMAP_THRESHOLD in mallopt(3)."""
    bytes(31 << 20)
