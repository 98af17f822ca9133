"""Adding a crop to the default model, beside fine-tuning; and finding wrong labels."""

import random
from pathlib import Path

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import leafdemo
from benchmarks.common import data, scratch
from benchmarks.training import train
from leafdemo.data.opening import open_dataset
from leafdemo.evaluation.scoring import evaluate_models
from leafdemo.evaluation.suspects import embeddings_of, rank_suspects

EACH_CLASS = 15
CHANGED, READ = 0.05, 0.1  # shares of a set: with a wrong label, and that a person looks at
DRAWS = 10


def _divided(crop: str) -> tuple[Path, Path]:
    """Class folders of the photos to learn from, and of all the others."""
    few, others = scratch() / crop, scratch() / crop
    for name in sorted(path.name for path in (data() / "outside" / crop / "test").iterdir()):
        photos = sorted(data().glob(f"outside/{crop}/*/{name}/*"))
        for number, photo in enumerate(random.Random(0).sample(photos, len(photos))):
            (folder := (few if number < EACH_CLASS else others) / name).mkdir(
                parents=True, exist_ok=True
            )
            (folder / photo.name).symlink_to(photo)
    return few, others


def new_crops() -> None:
    models = [leafdemo.load_model()]
    for crop in ("okra", "wheat"):
        few, others = _divided(crop)
        for title, options in (("extended", ["--extend", "default"]), ("fine-tuned", [])):
            trained = train(few, *options)
            models.append(leafdemo.load_model(trained.run.folder))
            models[-1].name = f"{crop}, {title}"
            right = leafdemo.evaluate(others, models[-1]).cards[0].scores["all"]["accuracy"]
            print(
                f"{models[-1].name}: {trained.seconds:.0f} s; {right} of {right.n} other photos",
                flush=True,
            )
    for card in evaluate_models(models, open_dataset(data()), "test").cards:
        print(
            f"{card.model}, on the pooled test splits: diagnosis {card.scores['all']['diagnosis']}"
        )


def wrong_labels() -> None:
    """The default model has learnt from most of these, so photos that it has not are shown too."""
    for name, splits in (
        ("beans", ""),
        ("black_gram", ""),
        ("beans", "held out"),
        ("black_gram", "held out"),
    ):
        samples = [
            s for s in open_dataset(data() / name).samples if not splits or s.split != "train"
        ]
        found = embeddings_of(leafdemo.load_model(), (sample.path for sample in samples))
        features = np.array(list(found), float)
        classes, truth = np.unique([sample.labels[0] for sample in samples], return_inverse=True)
        shares = np.mean([_found(features, truth, len(classes), draw) for draw in range(DRAWS)], 0)
        print(f"{name} {splits}, {len(samples)} photos: ", end="")
        print(f"leafdemo {shares[0]:.1%}, cleanlab {shares[1]:.1%}", flush=True)


def _found(features: np.ndarray, truth: np.ndarray, classes: int, seed: int) -> list[float]:
    rng, labels = np.random.default_rng(seed), truth.copy()
    changed = rng.choice(len(labels), round(CHANGED * len(labels)), replace=False)
    labels[changed] = (labels[changed] + rng.integers(1, classes, len(changed))) % classes
    ours = [position for position, _ in rank_suspects(features, [(str(n),) for n in labels])]
    said = cross_val_predict(
        LogisticRegression(max_iter=1000), features, labels, method="predict_proba"
    )
    theirs = get_label_quality_scores(labels, said).argsort().tolist()
    return [
        float(np.isin(changed, ranking[: round(READ * len(labels))]).mean())
        for ranking in (ours, theirs)
    ]


PARTS = (new_crops, wrong_labels)
