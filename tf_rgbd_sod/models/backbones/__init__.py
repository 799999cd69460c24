"""Backbones: each turns an image into a pyramid of levels, and can load its published weights."""

from tf_rgbd_sod.models.backbones.base import Backbone
from tf_rgbd_sod.models.backbones.dinov2 import Dinov2
from tf_rgbd_sod.models.backbones.mobilenet import MobileNetV2
from tf_rgbd_sod.models.backbones.vgg import Vgg

BACKBONES: dict[str, Backbone] = {
    "vgg16": Vgg("vgg16", (2, 2, 3, 3, 3)),
    "vgg19": Vgg("vgg19", (2, 2, 4, 4, 4)),
    "vgg19_bn": Vgg("vgg19_bn", (2, 2, 4, 4, 4), norm="batch"),
    "mobilenetv2": MobileNetV2(),
    "dinov2_small": Dinov2(),
}
