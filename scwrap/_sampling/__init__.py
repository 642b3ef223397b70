"""The one sampling loop: launch, collect, stop, cancel."""
