"""Handing freed memory back to the system."""

import ctypes
import platform


def give_back() -> None:
    """glibc keeps what each thread has freed. Other systems hand large blocks back by themselves."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
