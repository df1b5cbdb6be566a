"""Makes the test files with other programs' writers, from patterns that the Go tests compute too.

Needs NumPy, Pillow, tifffile, imagecodecs, and heif-enc, avifenc, cjpeg and tiffcp on the path. Run it in this folder.
"""
import os
import struct
import subprocess

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageCms

W, H = 41, 27
y, x = np.mgrid[:H, :W]
colour = np.dstack([20 + 5 * x, 10 + 9 * y, 240 - 2 * x - 3 * y]).astype("u1")
grey, alpha = colour[..., 0], (255 - 4 * y).astype("u1")
deep = colour.astype("u2") * 256 + 7
rgba = np.dstack([colour, alpha])
photo = Image.fromarray(colour)


def run(command):
    subprocess.run(command.split(), check=True, capture_output=True)


def tiff(name, data, **options):
    tifffile.imwrite(name, data, **{"metadata": None, "compression": "zlib", **options})


sideways, exif = photo.transpose(Image.Transpose.ROTATE_90), Image.Exif()
exif[0x0112], exif[0x010F] = 6, "Maker"
sideways.save("sideways.png", exif=exif)
sideways.save("sideways.jpg", exif=exif, quality=95)
sideways.save("sideways.webp", exif=exif, lossless=True)
sideways.save("sideways.tif", exif=exif, compression="tiff_adobe_deflate")
run("avifenc -l --irot 3 sideways.png sideways.avif")

photo.save("plain.png")
photo.save("plain.ppm")
Image.fromarray(rgba).save("alpha.png")
Image.fromarray(grey).save("grey.png")
open("deep.png", "wb").write(imagecodecs.png_encode(deep))
for name, flags in {"progressive": "-progressive", "rgb": "-rgb", "restarts": "-sample 2x1 -restart 2B", "411": "-sample 4x1"}.items():
    run(f"cjpeg -quality 95 -optimize {flags} -outfile {name}.jpg plain.ppm")
os.remove("plain.ppm")
photo.convert("CMYK").save("inks.jpg", quality=95)
photo.save("motion.mpo", save_all=True, append_images=[sideways], quality=95)
photo.save("lossy.webp", quality=95)
Image.fromarray(rgba).save("alpha.webp", quality=95)
photo.save("plain.bmp")
Image.fromarray(grey).save("grey.bmp")
Image.fromarray(grey).save("grey.gif")
for name in ("gif", "webp", "png"):
    photo.resize((4, 4)).save(f"moving.{name}", save_all=True, append_images=[sideways.resize((4, 4))])
for name in ("plain", "alpha", "grey", "deep"):
    run(f"heif-enc -q 70 {name}.png -o {name}.heic")
run("avifenc -d 10 --min 0 --max 4 --cicp 12/13/6 deep.png deep.avif")
run("avifenc -l alpha.png alpha.avif")
Image.fromarray(colour.swapaxes(0, 1)).save("mirrored.png")
run("avifenc -l --irot 1 --imir 0 mirrored.png mirrored.avif")
os.remove("mirrored.png")

tiff("tiled-planar.tif", np.moveaxis(colour, 2, 0), photometric="rgb", planarconfig="separate", tile=(16, 16), predictor=True)
tiff("big-zstd.tif", colour, bigtiff=True, byteorder=">", compression="zstd", rowsperstrip=8)
tiff("lzw-deep.tif", deep, compression="lzw", predictor=True, byteorder=">")
tiff("float.tif", np.float32(colour / 255), photometric="rgb", predictor=True)
tiff("half.tif", np.float16(grey / 255))
tiff("signed.tif", grey.astype("i2") - 100, predictor=True)
tiff("wide.tif", grey.astype("u4") * 1000, predictor=True)
tiff("twelve.tif", np.uint16(grey / 255 * 4095 + 0.5), bitspersample=12, compression=None)
tiff("negative.tif", 255 - grey, photometric="miniswhite", compression="packbits")
tiff("premultiplied.tif", np.dstack([np.uint8(colour * (alpha[..., None] / 255) + 0.5), alpha]), extrasamples=["assocalpha"])
tiff("jpeg-tiles.tif", colour, compression="jpeg", compressionargs={"level": 100}, tile=(32, 32), subsampling=(1, 1))
photo.save("jpeg-tables.tif", compression="jpeg", quality=95)
photo.convert("CMYK").save("inks.tif", compression="tiff_adobe_deflate")
to_lab = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")
lab = ImageCms.applyTransform(photo, to_lab)
lab.info.clear()
lab.save("lab.tif", compression="tiff_adobe_deflate")
green = np.zeros((3, 256), "u2")
green[1] = 257 * (255 - np.arange(256))
tiff("palette.tif", grey, colormap=green)
tiff("palette-imagej.tif", grey, colormap=green, description="ImageJ=1.53f\n")
with tifffile.TiffWriter("pages.tif") as pages:
    for data, kind in ((grey, 0), (grey[::4, ::4], 1), (colour[:9], 0)):
        pages.write(data, subfiletype=kind, metadata=None, compression="zlib")
with tifffile.TiffWriter("camera.nef") as raw:
    raw.write(colour[:8, :8], subifds=1, metadata=None)
    raw.write(deep[:8, :8, 0], photometric="cfa", metadata=None)

# Each sample is 100 * frame + 10 * slice + channel.
t, z, c = np.mgrid[:2, :3, :2]
stack, names = np.uint16(100 * t + 10 * z + c)[..., None, None].repeat(3, 3).repeat(4, 4), ["DAPI", "Cy5 µ"]
imagej = {"axes": "TZCYX", "unit": "\\u00B5m", "spacing": 2, "finterval": 30, "Labels": names * 6}
tifffile.imwrite("imagej.tif", stack, imagej=True, resolution=(4, 2), metadata=imagej)
tifffile.imwrite("imagej-one-directory.tif", stack, imagej=True, resolution=(4, 2), metadata=imagej, truncate=True, byteorder=">")
tifffile.imwrite("stack.ome.tif", stack.transpose(2, 0, 1, 3, 4), photometric="minisblack", metadata={
    "axes": "CTZYX", "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2,
    "TimeIncrement": 0.5, "TimeIncrementUnit": "min", "Channel": {"Name": names}})
with tifffile.TiffWriter("series.ome.tif") as series:
    series.write(stack[0, 0, 0])
    series.write(stack[0, 0, 1])

# Runs of many lengths, and edges that move by every step from row to row.
y, x = np.mgrid[:24, :3000]
white = Image.fromarray((x + y * y // 3) // (1 + y**3 // 4) % 2 == 0)
white.save("fax-runs.tif", compression="tiff_ccitt")
white.save("fax-4.tif", compression="group4")
run("tiffcp -c g3:1d:fill -f lsb2msb fax-4.tif fax-3.tif")
run("tiffcp -c g3:2d -r 10 fax-4.tif fax-3-mixed.tif")


def bmp(name, bits, coding, table, data):
    info = struct.pack("<IiiHHIIiiII", 40, 4, 2, 1, bits, coding, len(data), 0, 0, 0, 0) + table
    open(name, "wb").write(b"BM" + struct.pack("<III", 14 + len(info) + len(data), 0, 14 + len(info)) + info + data)


# Both show a white row above a black, white, black and white one.
bmp("runs.bmp", 4, 2, bytes([0, 0, 0, 0, 255, 255, 255, 0]), bytes([0, 4, 1, 1, 0, 0, 4, 0x11, 0, 0, 0, 1]))
bmp("565.bmp", 16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), struct.pack("<8H", 0, 65535, 0, *[65535] * 5))
