import numpy as np
import pytest
from scipy.special import expit

from tf_rgbd_sod.training.config import LossConfig, OptimiserConfig
from tf_rgbd_sod.training.losses import total_loss
from tf_rgbd_sod.training.schedules import learning_rate

RNG = np.random.default_rng(0)
LOGITS = {
    name: RNG.normal(0, 2, (1, side, side, 1)).astype(np.float32)
    for name, side in (("saliency", 64), ("side_2", 32), ("edge_1", 64))
}
MASK = np.zeros((1, 64, 64, 1))
MASK[:, 5:22, 9:30] = 1
EDGE = np.float64(RNG.random(MASK.shape) < 0.05)
BATCH = {"mask": MASK * 255, "edge_1": EDGE * 255}
FINAL_ONLY = {"saliency_weights": (1.0, 0.0), "edge_weights": (0.0,)}


def entropy(name, target):
    p = expit(np.float64(LOGITS[name]))
    return -(target * np.log(p) + (1 - target) * np.log(1 - p))


def test_the_default_is_the_cmms_papers_loss():
    half = MASK.reshape(1, 32, 2, 32, 2, 1).mean(axis=(2, 4))
    expected = 1.2 * entropy("saliency", MASK).mean() + entropy("side_2", half).mean()
    expected += entropy("edge_1", EDGE).mean()
    np.testing.assert_allclose(total_loss(LOGITS, BATCH, LossConfig()), [expected], rtol=1e-5)


def test_balancing_weighs_both_classes_alike():
    losses = entropy("saliency", MASK)
    expected = (losses[MASK == 1].mean() + losses[MASK == 0].mean()) / 2
    ours = total_loss(LOGITS, BATCH, LossConfig(**FINAL_ONLY, class_balance=True))
    np.testing.assert_allclose(ours, [expected], rtol=1e-5)


def test_the_iou_term():
    p = expit(LOGITS["saliency"])
    iou = ((p * MASK).sum() + 1) / ((p + MASK - p * MASK).sum() + 1)
    ours = total_loss(LOGITS, BATCH, LossConfig(**FINAL_ONLY, iou_weight=2))
    np.testing.assert_allclose(ours, [entropy("saliency", MASK).mean() + 2 * (1 - iou)], rtol=1e-5)


def test_a_mistake_at_the_outline_costs_more():
    def cost(row, column):
        logit = np.float32(40 * MASK - 20)
        logit[0, row, column] *= -1
        return total_loss({"saliency": logit}, BATCH, LossConfig(boundary_weight=5))[0]

    assert cost(21, 29) > 3 * cost(60, 60)


@pytest.mark.parametrize("level", [0, 255])
def test_empty_and_full_masks_give_finite_losses_that_still_teach(level):
    batch = {"mask": 0 * MASK + level, "edge_1": 0 * EDGE}
    config = LossConfig(class_balance=True, boundary_weight=5, iou_weight=1)
    logits = {name: np.float16(1000 * logit) for name, logit in LOGITS.items()}
    loss = total_loss(logits, batch, config)
    assert loss.dtype == "float32"
    assert 100 < loss[0] < np.inf


@pytest.mark.parametrize(
    ("schedule", "warmup", "step", "factor"),
    [
        ("constant", 0, 99, 1),
        ("poly", 0, 50, 0.5**0.9),
        ("cosine", 0, 50, 0.5),
        ("constant", 0.1, 1, 0.2),
    ],
)
def test_schedules(schedule, warmup, step, factor):
    config = OptimiserConfig(learning_rate=3, schedule=schedule, warmup=warmup)
    assert learning_rate(config, step, 100) == pytest.approx(3 * factor)
