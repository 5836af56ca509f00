"""The protocol's ImageData."""

import numpy as np
from s2clientprotocol import common_pb2


def write_image(image: common_pb2.ImageData, pixels: np.ndarray, bits: int) -> None:
    image.bits_per_pixel = bits
    image.size.y, image.size.x = pixels.shape
    image.data = (np.packbits(pixels) if bits == 1 else pixels.astype("u1" if bits == 8 else "<i4")).tobytes()
