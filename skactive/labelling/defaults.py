"""Settings that the command line shows without importing torch."""

BACKBONE = "resnet50.a1_in1k"
FOLDER_BACKBONES = ("facebook/dinov2-small", BACKBONE)
IMAGE_SIZE = 128
DETAIL_SIZE = 224  # The most that keeps a first round within three times that at `IMAGE_SIZE`.
SMALL_SIDE = 192  # An image of no more area is mostly its subject, and has no small things.
LABEL_FILE = "labels.csv"
PORT = 8765
DRAW_AGAIN = (
    "To enlarge or renew the audit, draw again: under Audit on the page, or with the audit command "
    "and the earlier files as its --audit."
)
RECALL = 0.95
