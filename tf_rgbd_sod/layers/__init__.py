"""The networks' building blocks, written on `keras.ops`."""
