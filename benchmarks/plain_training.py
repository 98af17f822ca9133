"""Training as it is usually written. Run as a module, it fine-tunes all of DINOv2-S."""

import sys
import time
from pathlib import Path

import timm
import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

GOAL = 0.95
MAX_EPOCHS = 1


def loader(folder: Path, size: int, batch: int, *steps: nn.Module) -> DataLoader:
    prepare = transforms.Compose([transforms.Resize((size, size)), transforms.ToTensor(), *steps])
    return DataLoader(datasets.ImageFolder(folder, prepare), batch, shuffle=True)


def step(network: nn.Module, optimiser: torch.optim.Optimizer, batch: list[torch.Tensor]) -> None:
    optimiser.zero_grad()
    nn.functional.cross_entropy(network.train()(batch[0]), batch[1]).backward()
    optimiser.step()


def fine_tune(folder: Path, record: Path, seed: int) -> None:
    """Writes the time and validation accuracy of four checks an epoch, until one reaches GOAL."""
    torch.manual_seed(seed)
    normalise = transforms.Normalize(
        timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
    )
    train, validation = (
        loader(folder / split, 224, 16, normalise) for split in ("train", "validation")
    )
    name = "vit_small_patch14_reg4_dinov2.lvd142m"
    network = timm.create_model(name, pretrained=True, img_size=224, num_classes=3)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-5)
    for _ in range(MAX_EPOCHS):
        for number, batch in enumerate(train, 1):
            step(network, optimiser, batch)
            if number % (len(train) // 4) == 0:
                with torch.no_grad():
                    right = torch.cat([network.eval()(x).argmax(1) == y for x, y in validation])
                with record.open("a") as file:
                    print(time.time(), accuracy := right.float().mean().item(), file=file)
                if accuracy >= GOAL:
                    return


if __name__ == "__main__":
    fine_tune(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
