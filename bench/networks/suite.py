"""Well-known classifiers and encoders."""

from functools import partial

import torch
import torchvision
import transformers

from .common import FirstOutput, Makers, Model, fitted, sentences

CLASSIFIERS = [
    "resnet18", "resnet50", "resnext50_32x4d", "densenet121", "convnext_tiny", "mobilenet_v2",
    "efficientnet_b0", "shufflenet_v2_x1_0", "vit_b_16",
]  # fmt: skip


def classifier(name: str) -> Model:
    return fitted(torchvision.models.get_model(name), 3, 224, 224)


def minilm() -> Model:
    config = transformers.BertConfig(hidden_size=384, intermediate_size=1536, num_hidden_layers=6)
    batches = {f"{n}x{length}": sentences(n, length) for n, length in [(1, 16), (1, 128), (8, 256)]}
    return Model(FirstOutput(transformers.BertModel(config)), batches, [0, 1])


def whisper_encoder() -> Model:
    encoder = transformers.WhisperModel(transformers.WhisperConfig()).get_encoder()
    return Model(FirstOutput(encoder), {"30s": {"x": torch.randn(1, 80, 3000)}}, [0])


def wav2vec2_features() -> Model:
    whole = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(num_hidden_layers=1))
    return Model(whole.feature_extractor, {"2s": {"x": torch.randn(1, 32_000)}}, [0, 1])


def bilstm() -> Model:
    lstm = torch.nn.LSTM(80, 256, num_layers=2, bidirectional=True)
    return Model(FirstOutput(lstm), {"200": {"x": torch.randn(200, 1, 80)}}, [0])


MAKERS: Makers = {name: partial(classifier, name) for name in CLASSIFIERS} | {
    make.__name__: make for make in (minilm, whisper_encoder, wav2vec2_features, bilstm)
}
