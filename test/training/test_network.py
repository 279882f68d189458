import pytest
import torch
import torchvision
from torch.utils.flop_counter import FlopCounterMode

from gridpatrol_train.network.boxes import (
    IGNORE,
    Targets,
    balanced_sample,
    decode,
    encode,
    strongest,
    survivors_by_matrix,
)
from gridpatrol_train.network.depthwise import Depthwise
from gridpatrol_train.network.heads import position_sensitive_pool, vote
from gridpatrol_train.network.model import TwoStage, hardest
from gridpatrol_train.network.proposers import match_anchors
from gridpatrol_train.network.resnet import ResNetTrunk
from gridpatrol_train.recipe import load_recipe


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_boxes(count, reach=40):
    corners = torch.rand(1, count, 2) * reach + 1
    return torch.cat([corners, corners + torch.rand(1, count, 2) * 15 + 5], dim=2)


def test_each_bin_reads_only_its_own_map_in_its_own_place():
    # Four maps for one class. Map p holds 100 p + 4 row + column, so bin p is 100 p plus its quarter's mean.
    maps = (torch.arange(4.0)[:, None, None] * 100 + torch.arange(16.0).reshape(4, 4))[None]
    pooled = position_sensitive_pool(maps, torch.tensor([[[0.0, 0, 4, 4]]]), 2)
    assert pooled.flatten().tolist() == [2.5, 104.5, 210.5, 312.5]
    assert vote(pooled).item() == 157.5


def test_voting_rewards_a_box_that_fits():
    maps = torch.zeros(1, 4, 4, 8)
    for position, (row, column) in enumerate([(0, 0), (0, 2), (2, 0), (2, 2)]):
        maps[0, position, row : row + 2, column : column + 2] = 1
    boxes = torch.tensor([[[0.0, 0, 4, 4], [1, 0, 5, 4], [2, 0, 6, 4]]])
    assert vote(position_sensitive_pool(maps, boxes, 2)).flatten().tolist() == [1, 0.5, 0]


def test_pooling_agrees_with_torchvision():
    maps, boxes = torch.rand(1, 49, 3, 64, 64), random_boxes(10)
    theirs = torchvision.ops.ps_roi_align(maps.transpose(1, 2).flatten(1, 2), [boxes[0]], 7, sampling_ratio=2)
    assert torch.allclose(position_sensitive_pool(maps.flatten(1, 2), boxes, 7)[0], theirs.flatten(2), atol=1e-4)


def test_ohem_takes_the_hardest_that_are_not_copies_of_a_harder_one():
    regions = torch.tensor([[[0.0, 0, 10, 10], [0, 0, 10, 9], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]]])
    losses, allowed = torch.tensor([[4.0, 5, 1, 9, 2]]), torch.tensor([[True, True, True, False, True]])
    assert hardest(regions, losses, allowed, 2).tolist() == [[False, True, False, False, True]]
    assert hardest(regions, losses, allowed, 5).tolist() == [[False, True, True, False, True]]


def test_the_gpus_suppression_agrees_with_the_cpus():
    boxes = random_boxes(300, reach=20)
    index, real = strongest(boxes, torch.arange(300.0, 0, -1)[None], 0.7, 300, 300)
    assert survivors_by_matrix(boxes, 0.7)[0].nonzero().flatten().tolist() == index[real].tolist()


def test_anchors_are_matched_as_the_paper_says():
    objects = torch.tensor([[[0.0, 0, 10, 10], [50, 0, 60, 10], [90, 0, 130, 40]]])
    anchors = torch.tensor(
        [[[0.0, 0, 10, 10], [0, 0, 10, 8], [0, 0, 10, 5], [0, 0, 10, 2], [50, 0, 60, 4], [95, 5, 99, 9]]]
    )
    positive, negative, matched = match_anchors(anchors, Targets(objects, torch.tensor([[0, 1, IGNORE]])))
    assert positive.tolist() == [[True, True, False, False, True, False]]
    assert negative.tolist() == [[False, False, False, True, False, False]]
    assert matched[positive].tolist() == [0, 0, 1]


def test_a_sample_keeps_its_share_of_positives():
    positive = torch.arange(100)[None] < 40
    index, real = balanced_sample(positive, ~positive, 16, 0.25)
    assert (positive.gather(1, index).sum(), real.sum()) == (4, 16)


def test_offsets_lead_back_to_their_boxes():
    boxes, references = random_boxes(20), random_boxes(20)
    assert torch.allclose(decode(encode(boxes, references), references), boxes, atol=1e-3)


def test_the_papers_rfcn():
    model = TwoStage(load_recipe("rfcn101").network, 10).eval()
    net, image = model.trunk.backbone, torch.zeros(1, 288, 384, 1)
    assert [len(stage) for stage in (net.layer1, net.layer2, net.layer3, net.layer4)] == [3, 4, 23, 3]
    assert [block.conv2.dilation for block in net.layer4] == [(1, 1), (2, 2), (2, 2)]
    assert model.head.maps.out_channels == 7 * 7 * (10 + 1) + 7 * 7 * 4
    with torch.no_grad():
        features, dense = model.first_stage(image[:, :96, :128])
        assert features.deepest.shape == (1, 2048, 6, 8)
        assert dense.origins.shape == (1, 6 * 8 * 9, 4)
        assert model(image[:, :96, :128])[1].shape == (1, 300, 10)


@pytest.mark.parametrize(
    ("stem", "kernels", "first_stride", "pools", "conv4", "gflop"),
    [
        ("plain", [7], 2, True, (30, 40), 86),
        ("a", [7], 1, True, (60, 80), 342),
        ("b", [7], 1, False, (120, 160), 1352),
        ("c", [3, 3, 3], 1, False, (120, 160), 1393),
    ],
)
def test_the_papers_stems(stem, kernels, first_stride, pools, conv4, gflop):
    with torch.device("meta"):
        trunk = ResNetTrunk(load_recipe("frrnet101-c", [f"network.stem={stem}"]).network)
        with FlopCounterMode(display=False) as counter:
            features = trunk(torch.zeros(1, 3, 480, 640))
    net = trunk.backbone
    convs = [layer for layer in net.conv1.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert [(conv.kernel_size[0], conv.out_channels, conv.stride[0]) for conv in convs] == [
        (k, 64, first_stride) for k in kernels
    ]
    assert isinstance(net.maxpool, torch.nn.MaxPool2d) == pools
    assert [len(stage) for stage in (net.layer1, net.layer2, net.layer3, net.layer4)] == [3, 4, 23, 3]
    assert features.for_head.shape == (1, 1024, *conv4)
    assert trunk.stride == 480 // conv4[0]
    assert counter.get_total_flops() / 1e9 == pytest.approx(gflop, rel=0.01)


def test_freezing_the_stem_leaves_the_deeper_layers_learning():
    trunk = TwoStage(load_recipe("thermal").network, 2).trunk
    trunk.freeze_stem()
    learning = [{weight.requires_grad for weight in stage.parameters()} for stage in trunk.backbone.blocks[:4]]
    assert learning == [{False}, {False}, {False, True}, {True}]


def test_a_resnet101_begun_from_a_resnet50_computes_the_same():
    shallow, deep = (
        ResNetTrunk(load_recipe("rfcn101", [f"network.backbone=resnet{n}"]).network).eval() for n in (50, 101)
    )
    deep.load_imagenet(shallow.backbone.state_dict())
    image = torch.rand(1, 3, 64, 64)
    with torch.no_grad():
        assert torch.allclose(deep(image).deepest, shallow(image).deepest, atol=1e-4)


@pytest.mark.parametrize(("side", "stride"), [(5, 1), (7, 1), (3, 2), (5, 2)])
@pytest.mark.parametrize("size", [(8, 6), (7, 9), (2, 1)])
def test_the_quick_depthwise_gradients_are_torchs_own(side, stride, size):
    given = torch.randn(3, 4, *size, requires_grad=True), torch.randn(4, 1, side, side, requires_grad=True)
    quick = Depthwise.apply(*given, stride)
    plain = torch.nn.functional.conv2d(*given, None, stride, side // 2, groups=4)
    push = torch.randn_like(plain)
    torch.testing.assert_close(quick, plain)
    torch.testing.assert_close(torch.autograd.grad(quick, given, push), torch.autograd.grad(plain, given, push))
