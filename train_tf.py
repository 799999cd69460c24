"""The training job, the same as `rgbd-sod train`."""

import sys

from tf_rgbd_sod.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
