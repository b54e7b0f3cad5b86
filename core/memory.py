"""Handing freed memory back to the system."""


def give_back() -> None:
    """glibc keeps what each thread has freed. Other systems hand large blocks back by themselves."""
    import ctypes  # Here, so that they do not slow the plugin's loading.
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
