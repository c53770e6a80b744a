"""`htmdet compile`."""

from htmdet.stream.console import say
lazy from htmdet.precompile import precompile


def compile_kernels() -> None:
    """Compile everything now, as when building an image, so that no later run has to."""
    precompile()
    say("everything is compiled for this machine")
