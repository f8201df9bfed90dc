"""Cases for Gluon's transforms of pictures, and for the operators that warp them."""

from .case import case, given, normal, uniform, whole


def transforms():
    for picture in [whole(0, 256, 3, 4, 3, dtype="uint8"), uniform(0, 255, 2, 3, 4, 3)]:
        case("_image_to_tensor", picture)
        case("_image_crop", picture, x=1, y=0, width=2, height=3)
    # Of an odd number of rows or columns, MXNet leaves the middle one unwritten.
    for op in ["_image_flip_left_right", "_image_flip_top_bottom"]:
        case(op, (2, 4, 3))
        case(op, whole(0, 256, 4, 2, 1, dtype="uint8"))
    case("_image_normalize", (3, 2, 2), mean=(0.1, 0.2, 0.3), std=(1, 2, 3))
    case("_image_normalize", (2, 3, 2, 2), mean=0.5, std=(1, 2, 3))
    case("_image_normalize", (2, 1, 2, 2), mean=0.5, std=2)


def resizing():
    for interp in range(5):
        case("_image_resize", uniform(0, 255, 7, 9, 1), size=(4, 3), interp=interp)
        case("_image_resize", uniform(0, 255, 2, 2, 3, 1), size=5, interp=interp)
        case("_image_resize", uniform(0, 255, 9, 3, 1), size=(5, 2), interp=interp)
        # OpenCV resizes bytes in fixed point. Axil does so for the default filter; others may be off by 1.
        tolerance = 1 / 150 if interp > 1 else 0
        case(
            "_image_resize", whole(0, 256, 5, 4, 3, dtype="uint8"), size=3, interp=interp, tolerance=tolerance
        )
    for size in [(7, 6), (19, 5), (9, 13)]:
        case("_image_resize", whole(0, 256, 1, 12, 14, 3, dtype="uint8"), size=size)
    for shape in [(7, 4, 1), (1, 5, 9, 1)]:
        case("_image_resize", shape, size=3, keep_ratio=True)


def augmentations():
    """With no room for chance."""
    for picture in [whole(0, 256, 2, 3, 3, dtype="uint8"), uniform(0, 255, 2, 3, 3), uniform(0, 1, 2, 2, 1)]:
        for name, factor in [("brightness", 1.37), ("contrast", 0.63)]:
            case(f"_image_random_{name}", picture, min_factor=factor, max_factor=factor)
    for picture in [whole(0, 256, 2, 3, 3, dtype="uint8"), (2, 2, 3)]:
        case("_image_adjust_lighting", picture, alpha=(0.3, -1, 2))
    case("_image_random_lighting", (2, 2, 3), alpha_std=0)
    case("_image_random_flip_left_right", given([[[1], [1]], [[2], [2]]]))
    case("_image_random_flip_top_bottom", given([[[1], [2]], [[1], [2]]]))


def warping():
    for size in [(3, 4), (2, 2)]:
        case("GridGenerator", (2, 6), transform_type="affine", target_shape=size)
        case("GridGenerator", (2, 2, *size), transform_type="warp")
        case("BilinearSampler", (2, 2, 4, 5), uniform(-1.5, 1.5, 2, 2, *size))
        kinds = {"transform_type": "affine", "sampler_type": "bilinear"}
        case("SpatialTransformer", (2, 2, 4, 5), normal(2, 6, scale=0.7), target_shape=size, **kinds)

    for settings, places, channels in [
        ({"kernel": (3, 3), "pad": (1, 1)}, (4, 5), 4),
        ({"kernel": (2, 3), "stride": (2, 1), "num_deformable_group": 2, "no_bias": True}, (2, 3), 4),
        ({"kernel": (2, 2), "dilate": (2, 3), "pad": (0, 1), "num_group": 2}, (2, 4), 2),
    ]:
        taps = settings["kernel"][0] * settings["kernel"][1] * settings.get("num_deformable_group", 1)
        data = [(2, 4, 4, 5), (2, 2 * taps, *places)]
        weights = [(2, channels, *settings["kernel"]), *([] if settings.get("no_bias") else [(2,)])]
        case("_contrib_DeformableConvolution", *data, *weights, num_filter=2, **settings)
        mask = uniform(0, 1, 2, taps, *places)
        case("_contrib_ModulatedDeformableConvolution", *data, mask, *weights, num_filter=2, **settings)


FAMILIES = [transforms, resizing, augmentations, warping]
