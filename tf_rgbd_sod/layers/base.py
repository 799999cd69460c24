"""What our layers share."""

from typing import Any

import keras

Tensor = Any  # a tensor of whichever Keras backend is running

serialisable = keras.saving.register_keras_serializable("tf_rgbd_sod")
