import json

import numpy as np
from PIL import Image, ImageOps


def pixels_of(path, about):
    """Return an image as the model was trained to see it. `about` is the file's metadata."""
    side = int(about["image_size"])
    with Image.open(path) as image:
        is_deep_grey = image.mode.startswith(("I", "F"))
        may_be_deep = "pixel_range" in about and image.format in ("TIFF", "PNG", "JPEG2000")
        is_stack = image.format == "TIFF" and image.n_frames > 1
        if "channels" in about or "page" in about or is_stack or (may_be_deep and not is_deep_grey):
            raise ValueError(f"Pillow may not read all of {path}. Use the .skactive file.")
        image.draft(None, (side, side))
        image = ImageOps.exif_transpose(image)
    if is_deep_grey:
        black, white = json.loads(about["pixel_range"])
        shares = (np.asarray(image, np.float32) - black) / (white - black)
        image = Image.fromarray(np.rint(255 * np.nan_to_num(shares.clip(0, 1))).astype(np.uint8))
    paper = Image.new("RGBA", image.size, "white")
    image = Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    size = side, side
    if "keeps_shape" in about:  # The square's area, in whole patches of 14 pixels.
        stretch = np.sqrt(np.clip(image.width / image.height, 1 / 16, 16))
        size = tuple(14 * max(1, round(each / 14)) for each in (side * stretch, side / stretch))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3))
