"""A backbone's features are those that its own library gives."""

import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from safetensors.torch import save_file

from skactive.labelling import Backbone
from skactive.labelling._backbones import _weights, load_net, pack
from skactive.labelling._backbones._frozen_net import Sight
from tests.labelling.backbones.tiny_models import (
    IMAGES,
    SIDE,
    VIT,
    assert_near,
    livened,
    prepared,
    saved,
)

CPU = torch.device("cpu")
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
MOBILE = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7, "image_size": SIDE}
SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 2, "image_size": SIDE}
# Each model's settings, and the processor that it comes with.
MODELS = {
    "Beit": (VIT, "Beit"),
    "CLIPVision": (VIT, "CLIP"),
    "ConvNext": (STAGES | {"num_stages": 2}, "ConvNext"),
    "DeiT": (VIT, "DeiT"),
    "Dinov2WithRegisters": (VIT, "Bit"),
    "EfficientNet": (EFFICIENT, "EfficientNet"),
    "MobileViT": (MOBILE, "MobileViT"),
    "ResNet": (STAGES | {"embedding_size": 8}, "ConvNext"),
    "SiglipVision": (VIT, "Siglip"),
    "Swin": (SWIN, "ViT"),
    "ViT": (VIT, "ViT"),
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def blocks_of(model):
    return Backbone(model, image_size=SIDE, blocks=True, cache=False).transform(IMAGES)


def once_packed(model):
    return load_net(pack(str(model)), Sight(SIDE, True), CPU)(torch.tensor(np.stack(IMAGES)))[
        "last"
    ].numpy()


def tiny(kind, **settings):
    config = getattr(transformers, f"{kind}Config")(**settings)
    return getattr(transformers, f"{kind}Model")(config)


@pytest.mark.parametrize("kind", MODELS)
def test_a_transformers_model_gives_its_pooled_output_of_its_processors_pixels(kind):
    settings, processor_kind = MODELS[kind]
    processor = getattr(transformers, f"{processor_kind}ImageProcessor")()
    pixels = prepared(processor)
    # Statistics of many images, since those of a few magnify rounding.
    model = saved(livened(tiny(kind, **settings), torch.randn(32, 3, SIDE, SIDE)), processor)
    expected = model(pixels).pooler_output.flatten(1)
    assert_near(blocks_of("model")["0:last"], expected)
    assert_near(once_packed("model"), expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"do_rescale": False, "do_normalize": False, "include_top": False},
        {"rescale_factor": 1 / 127.5, "rescale_offset": True, "image_std": [0.2, 0.3, 0.4]},
    ],
)
def test_a_processors_own_rescaling_is_followed(settings):
    processor = transformers.EfficientNetImageProcessor(**settings)
    model = saved(tiny("ResNet", embedding_size=8, **STAGES), processor)
    assert_near(blocks_of("model")["0:last"], model(prepared(processor)).pooler_output.flatten(1))


def test_a_processor_that_does_more_than_scale_each_channel_is_refused(monkeypatch):
    def with_gamma(images, return_tensors):
        return {"pixel_values": torch.tensor(np.stack(images) / 255).permute(0, 3, 1, 2).sqrt()}

    saved(tiny("ViT", **VIT))
    monkeypatch.setattr(
        transformers.AutoImageProcessor, "from_pretrained", lambda *_, **__: with_gamma
    )
    with pytest.raises(ValueError, match="more than scale, shift and reorder"):
        blocks_of("model")


def test_clip_gives_the_output_of_its_image_tower():
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 8}
    processor = transformers.CLIPImageProcessor()
    model = saved(tiny("CLIP", vision_config=VIT, text_config=text), processor)
    expected = model.vision_model(prepared(processor)).pooler_output
    assert_near(blocks_of("model")["0:last"], expected)
    assert_near(once_packed("model"), expected)


def test_a_pooler_that_the_checkpoint_lacks_is_not_used_even_once_packed():
    model = saved(transformers.ViTForImageClassification(transformers.ViTConfig(**VIT)))
    class_token = model.vit(prepared(transformers.ViTImageProcessor())).last_hidden_state[:, 0]
    assert_near(blocks_of("model")["0:last"], class_token)
    assert_near(once_packed("model"), class_token)


def test_registers_are_not_patches():
    model = saved(tiny("Dinov2WithRegisters", **VIT))  # Its 9 tokens could pass for 3 x 3 patches.
    tokens = model(prepared(transformers.ViTImageProcessor())).last_hidden_state
    assert_near(blocks_of("model")["0:patches"], tokens[:, 5:].mean(dim=1))


def test_a_masked_autoencoder_sees_every_patch_in_its_place():
    model = saved(tiny("ViTMAE", **VIT))
    model.config.mask_ratio = 0.0
    output = model(prepared(transformers.ViTImageProcessor()))
    shuffled = output.last_hidden_state[:, 1:]
    patches = shuffled.take_along_dim(output.ids_restore[..., None], dim=1)
    layers = load_net("model", Sight(SIDE, True), CPU).layers(torch.tensor(np.stack(IMAGES)))
    assert_near(layers.maps[-1].flatten(2).numpy(), patches.mT)
    assert_near(layers.pooled.numpy(), output.last_hidden_state[:, 0])


def test_a_net_that_is_random_in_evaluation_is_refused(weights, monkeypatch):
    _weights._load_net.cache_clear()
    monkeypatch.setattr(
        timm.models.ResNet, "forward", lambda _, x: torch.dropout(x.flatten(1), 0.1, train=True)
    )
    with pytest.raises(ValueError, match="is random"):
        Backbone(weights, image_size=SIDE).transform(IMAGES)


def timm_pixels(mean, std):
    return torch.tensor((np.stack(IMAGES) / 255 - mean) / std).float().permute(0, 3, 1, 2)


def timm_folder(architecture, model_args):
    """Write a folder as timm does for the hub. Return the output of the model in it."""
    model = timm.create_model(architecture, **model_args)
    livened(model, torch.randn(32, 3, SIDE, SIDE))
    Path("net").mkdir()
    save_file(model.state_dict(), "net/model.safetensors")
    pixels = {"mean": [0.1, 0.5, 0.9], "std": [0.2, 0.3, 0.4]}
    config = {"architecture": architecture, "model_args": model_args, "pretrained_cfg": pixels}
    Path("net/config.json").write_text(json.dumps(config))
    return model.forward_head(model.forward_features(timm_pixels(**pixels)), pre_logits=True)


@pytest.mark.parametrize(
    ("architecture", "model_args"),
    [
        ("test_resnet", {"output_stride": 16, "global_pool": "max"}),
        ("test_convnext", {"act_layer": "relu", "ls_init_value": 1.0}),
        ("test_efficientnet", {}),
        ("test_vit", {"img_size": SIDE, "depth": 2, "reg_tokens": 2, "global_pool": "avg"}),
    ],
)
def test_a_timm_folder_keeps_its_model_args(architecture, model_args):
    expected = timm_folder(architecture, model_args)
    assert_near(blocks_of("net")["0:last"], expected)
    assert_near(blocks_of("local-dir:net")["0:last"], expected)
    assert_near(once_packed("net"), expected)


def change_model_args(**model_args):
    config = json.loads(Path("net/config.json").read_text())
    Path("net/config.json").write_text(json.dumps(config | {"model_args": model_args}))


def test_other_model_args_do_not_share_features():
    timm_folder("test_resnet", {})
    means = blocks_of("net")["0:last"]
    change_model_args(global_pool="max", output_stride=8)
    assert not np.allclose(blocks_of("net")["0:last"], means)


def test_model_args_cannot_name_another_file():
    expected = timm_folder("test_resnet", {})
    change_model_args(checkpoint_path="absent.pth")
    assert_near(blocks_of("net")["0:last"], expected)


def test_a_local_dir_that_lacks_a_layer_is_refused():
    timm_folder("test_resnet", {})
    change_model_args(layers=[2, 1, 1, 1])
    with pytest.raises(ValueError, match=r"Missing.*layer1\.1"):
        blocks_of("local-dir:net")


def checkpoint(state, *prefixes):
    whole = {prefix + name: tensor for prefix in prefixes for name, tensor in state.items()}
    whole["projection_head.weight"] = torch.zeros(2, 2)
    torch.save({"epoch": 9, "state_dict": whole}, "test_resnet.ckpt")
    return "test_resnet.ckpt"


@pytest.mark.parametrize("prefix", ["backbone.", "model.encoder.", "net._orig_mod."])
def test_a_checkpoints_prefix_is_found(weights, prefix):
    file = checkpoint(torch.load(weights), prefix)
    assert_near(blocks_of(file)["0:last"], blocks_of(weights)["0:last"])


def test_a_checkpoint_with_two_such_nets_is_refused(weights):
    with pytest.raises(ValueError, match=r"prefixes \['student.', 'teacher.'\]"):
        blocks_of(checkpoint(torch.load(weights), "student.", "teacher."))


def test_a_deeper_net_under_a_prefix_is_refused():
    deeper = timm.create_model("test_resnet", layers=[2, 1, 1, 1])
    with pytest.raises(ValueError, match=r"Unexpected.*layer1\.1"):
        blocks_of(checkpoint(deeper.state_dict(), "backbone."))
