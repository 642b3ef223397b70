"""A Ray cluster that reaches nothing beyond this machine's loopback address."""

import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch


@contextmanager
def local_ray():
    with TemporaryDirectory() as folder:
        # Without this file Ray asks the clouds' metadata services, even with reporting off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": folder,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # It then stays on loopback.
        }
        with patch.dict(os.environ, settings):
            import ray

            quiet = {"include_dashboard": False, "log_to_driver": False, "logging_level": "ERROR"}
            ray.init("local", num_cpus=2, _temp_dir=folder, **quiet)
            ray.data.DataContext.get_current().enable_progress_bars = False
            try:
                yield ray
            finally:
                ray.shutdown()
