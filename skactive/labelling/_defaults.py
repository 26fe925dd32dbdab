"""Settings that the command line shows without importing torch."""

BACKBONE = "resnet50.a1_in1k"
IMAGE_SIZE = 128
