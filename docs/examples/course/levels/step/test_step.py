import copy

import torch
from step import step


def test_two_steps(random, reference):
    x, y = torch.tensor(random.normal(size=(8, 3)), dtype=torch.float32).split(2, dim=1)
    ours = copy.deepcopy(yours := torch.nn.Linear(2, 1))
    for _ in range(2):
        step(yours, x, y, 0.1)
        reference.step(ours, x, y, 0.1)
    torch.testing.assert_close(yours.state_dict(), ours.state_dict())


def test_the_loss_falls():
    model, x, y = torch.nn.Linear(1, 1), torch.ones(1, 1), torch.full((1, 1), 5.0)
    before = (model(x) - y).abs()
    step(model, x, y, 0.1)
    assert (model(x) - y).abs() < before
