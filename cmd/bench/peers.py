"""What users of scikit-learn and scikit-image would write. Run as: RECIPE OUT INPUT...

Each recipe imports only what it needs, and files are written with the quickest settings.
"""
import json
import sys
import time

import numpy as np


def read(path):
    from PIL import Image
    return np.asarray(Image.open(path), np.float32)


def write(out, images):
    from PIL import Image
    for i, image in enumerate(images):
        Image.fromarray(np.uint8(np.clip(image, 0, 255) + 0.5)).save(f"{out}/{i}.png", compress_level=1)


def unmix(mixtures):
    """Returns the sources in an array of images, each as it is in the one where it is strongest."""
    from sklearn.decomposition import FastICA
    x = mixtures.reshape(len(mixtures), -1)
    ica = FastICA(random_state=0).fit(x.T)
    strongest = ica.mixing_[np.abs(ica.mixing_).argmax(0), range(len(x))]
    return ((strongest[:, None] * ica.components_) @ x).reshape(mixtures.shape)


def fastica(out, *paths):
    write(out, unmix(np.stack([read(path) for path in paths])))


def fastica_stack(out, path):
    import tifffile
    tifffile.imwrite(f"{out}/layers.tif", np.float32(unmix(np.float32(tifffile.imread(path)))), imagej=True, metadata={"axes": "CYX"})


def rgb2hed(out, path):
    from skimage import color
    amounts = color.rgb2hed(read(path) / 255)
    write(out, [255 * color.hed2rgb(amounts * alone) for alone in np.eye(3, dtype=np.float32)[:2]])


def richardson_lucy(out, path, kernel_path):
    from skimage import restoration
    photo, kernel = read(path) / 255, read(kernel_path)
    write(out, [255 * np.dstack([restoration.richardson_lucy(photo[..., c], kernel / kernel.sum(), num_iter=30) for c in range(3)])])


def signals(path, count):
    """Prints the time and the unmixing matrix of FastICA at several tolerances, with its quicker whitening."""
    from sklearn.decomposition import FastICA
    x = np.fromfile(path, "<f8").reshape(int(count), -1).T
    runs = []
    for tolerance in 2 * (1e-2, 1e-4, 1e-6):
        start = time.perf_counter()
        ica = FastICA(tol=tolerance, whiten_solver="eigh", random_state=0).fit(x)
        runs.append({"Seconds": time.perf_counter() - start, "Unmixing": ica.components_.tolist()})
    print(json.dumps(runs))


RECIPES = {"fastica": fastica, "fastica-stack": fastica_stack, "rgb2hed": rgb2hed, "richardson-lucy": richardson_lucy, "signals": signals}
RECIPES[sys.argv[1]](*sys.argv[2:])
