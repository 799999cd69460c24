import sys

from tf_rgbd_sod.cli.main import main

sys.exit(main())
