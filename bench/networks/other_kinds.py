"""Detection, segmentation, generators, video, windowed and relative attention, and speech."""

import torch
import torchvision
import transformers
from torch import nn

from .common import FirstOutput, Makers, Model, fitted, sentences
from .yolo import Yolo


class DenseDetector(nn.Module):
    """A one-stage detector of torchvision, up to its choice of boxes."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.backbone = detector.backbone
        self.head = detector.head

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.head(list(self.backbone(x).values())).values())


class NormedResidual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__()
        for _ in range(2):
            self.extend([nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def yolov8n() -> Model:
    return fitted(Yolo(), 3, 640, 640)


def fcos() -> Model:
    detector = torchvision.models.detection.fcos_resnet50_fpn(weights_backbone=None)
    for name, weight in detector.named_parameters():
        if name.endswith("bn3.weight"):
            nn.init.constant_(weight, 0.2)  # or rounding errors grow from block to block
    return fitted(DenseDetector(detector), 3, 256, 256)


def deeplabv3() -> Model:
    network = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return fitted(network, 3, 384, 384)


def segformer_b0() -> Model:
    network = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=19))
    return fitted(FirstOutput(network), 3, 384, 384)


def image_decoder() -> Model:
    """A narrow form of the decoder in a latent diffusion model."""
    layers = [nn.Conv2d(4, 256, 3, padding=1)]
    for width in (256, 128, 64):
        layers += [
            NormedResidual(width),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(width, width // 2, 3, padding=1),
        ]
    layers += [nn.GroupNorm(32, 32), nn.SiLU(), nn.Conv2d(32, 3, 3, padding=1)]
    return fitted(nn.Sequential(*layers), 4, 32, 32)


def hifigan() -> Model:
    config = transformers.SpeechT5HifiGanConfig(
        upsample_initial_channel=256, upsample_rates=[8, 8, 2, 2], upsample_kernel_sizes=[16, 16, 4, 4],
        normalize_before=False,
    )  # fmt: skip
    network = transformers.SpeechT5HifiGan(config)
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.ConvTranspose1d):
            layer.reset_parameters()  # the library's own weights make the sound fade to nothing
    return Model(network, {"100": {"x": torch.randn(1, 100, 80)}}, [0, 1])


def r2plus1d_18() -> Model:
    return fitted(torchvision.models.video.r2plus1d_18(), 3, 8, 112, 112)


def swin_t() -> Model:
    return fitted(torchvision.models.swin_t(), 3, 224, 224)


def deberta_v3() -> Model:
    """Half the layers of the extra small model, with a smaller vocabulary."""
    config = transformers.DebertaV2Config(
        vocab_size=30_000, hidden_size=384, intermediate_size=1536, num_hidden_layers=6,
        num_attention_heads=6, relative_attention=True, position_buckets=256, pos_att_type=["p2c", "c2p"],
        share_att_key=True, norm_rel_ebd="layer_norm", position_biased_input=False,
    )  # fmt: skip
    return Model(FirstOutput(transformers.DebertaV2Model(config)), {"1x256": sentences(1, 256)}, [0, 1])


def conformer() -> Model:
    """wav2vec 2.0 with Conformer layers and relative positions, at a small width."""
    config = transformers.Wav2Vec2ConformerConfig(
        hidden_size=256, intermediate_size=1024, num_hidden_layers=8, num_attention_heads=4,
        conv_dim=[128] * 7, position_embeddings_type="relative", hidden_act="swish",
        max_source_positions=1000,
    )  # fmt: skip
    network = FirstOutput(transformers.Wav2Vec2ConformerModel(config))
    return Model(network, {"5s": {"x": torch.randn(1, 80_000)}}, [0, 1])


MAKERS: Makers = {
    make.__name__: make
    for make in (
        yolov8n, fcos, deeplabv3, segformer_b0, image_decoder, hifigan, r2plus1d_18, swin_t,
        deberta_v3, conformer,
    )
}  # fmt: skip
