"""The export job, the same as `rgbd-sod export`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent.parent))  # so that a bare checkout works too
    from tf_rgbd_sod.cli.main import main

    sys.exit(main(["export", *sys.argv[1:]]))
