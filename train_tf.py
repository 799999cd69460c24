"""The training job: python train_tf.py --flagfile=flags/cmms.flags --train_data=... --model_dir=..."""

import sys

from tf_rgbd_sod.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
