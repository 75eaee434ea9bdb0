"""An example network plugin, which maps amplitudes to one logit per reference point."""

from torch import Tensor, nn


class SmallMlp(nn.Module):
    def __init__(self, links: int, subcarriers: int, points: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(links * subcarriers, 128)
        self.out = nn.Linear(128, points)

    def forward(self, amplitude: Tensor) -> Tensor:
        # amplitude: (batch, links, subcarriers), with each packet scaled to [0, 1]
        return self.out(self.hidden(amplitude.flatten(1)).relu())
