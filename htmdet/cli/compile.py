"""`htmdet compile`."""

from htmdet.stream.console import say


def compile_kernels() -> None:
    """Compile everything now, as when building an image, so that no later run has to."""
    from htmdet.precompile import precompile

    precompile()
    say("everything is compiled for this machine")
