"""The export job, the same as `rgbd-sod export`."""

import sys

from tf_rgbd_sod.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
