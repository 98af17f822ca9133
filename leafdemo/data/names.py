"""Compares names however they are spelled, and knows what headers and folders are called."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from leafdemo.data.dataset import Split, read_split
from leafdemo.labels.reader import Reading, read_label
from leafdemo.photos.formats import SUFFIXES
from leafdemo.system.files import printable


def tidy_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", printable(text).replace("\0", "")).split())


def has_photo_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+", cell) is not None


def class_key(label: str) -> str:
    """The same for `Leaf_spot` and `leaf spot.`, which are one class."""
    return label.casefold().replace("_", " ").rstrip(".")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """In lower case, without accents or digits."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", bare)
    return tuple(re.findall(r"[^\W\d_]+", spaced.casefold()))


def header_key(header: str) -> str:
    return " ".join(re.split(r"[\s_-]+", header.lower())).strip()


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words(text))


_LABEL_WORDS = _vocabulary(
    """label class category categories diagnosis disease target choice boxes
    etiqueta clase categoría diagnóstico enfermedad étiquette classe catégorie diagnostic maladie
    rótulo doença klasse kategorie diagnose krankheit etichetta diagnosi malattia kelas penyakit
    etiket sınıf hastalık метка класс диагноз болезнь 标签 类别 病害 ラベル クラス 病名"""
)
# These may stand beside a label word: "true label", "nombre de la enfermedad".
_QUALIFIERS = _vocabulary(
    "name id index idx true actual ground truth leaf plant of nombre nom nome de da la le real"
)
_FILE_WORDS = _vocabulary(
    """file filename path image img photo picture id archivo imagen foto fichier arquivo imagem
    datei dateiname bild файл фото 文件名"""
)
# What people note about a photo besides its class.
_REMARK_WORDS = _vocabulary(
    """note comment remark description caption reason error quality blurry checked verified
    date time created updated severity width height latitude longitude lat lon gps url
    source dataset location site plot farm photographer observer annotator camera crop variety
    prediction predicted pred confidence probability score
    nota comentario observación observaciones descripción fecha hora severidad lugar finca parcela
    cultivo variedad autor predicción commentaire remarque heure sévérité lieu parcelle culture
    variété auteur observação observações descrição severidade fazenda talhão cultura variedade
    notiz bemerkung kommentar datum ort примечание дата 备注 日期"""
)
_PLACE_WORDS = _vocabulary(
    """site farm plot field orchard block row batch part day week visit trip session camera
    finca sitio parcela lote campo día semana ferme parcelle champ lot jour semaine
    fazenda talhão standort feld"""
)
_OTHER_SPLITS: dict[Split, frozenset[str]] = {
    "train": _vocabulary("entrenamiento entraînement apprentissage treino treinamento"),
    "validation": _vocabulary("validación validação validierung"),
    "test": _vocabulary("prueba pruebas teste"),
}


def _among(word: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es")))


def is_title(header: str) -> bool:
    """Columns without a header are numbered."""
    return not re.fullmatch(r"column \d+", header)


def is_label_header(header: str) -> bool:
    own = [word for word in words(header) if not _among(word, _QUALIFIERS)]
    return bool(own) and all(_among(word, _LABEL_WORDS) for word in own)


def is_file_header(header: str) -> bool:
    return any(_among(word, _FILE_WORDS) for word in words(header))


def is_remark_header(header: str) -> bool:
    if len(words(header)) > 1 and read_label(header).symptoms:  # a class, as "date palm scorch"
        return False
    return any(_among(word, _REMARK_WORDS) for word in words(header))


def is_place(folder: str) -> bool:
    """Whether a folder says where or when its photos were taken, as `plot 2` and `2024-05` do."""
    if re.match(r"(19|20)\d\d\D?[01]\d", folder):
        return True
    return not _PLACE_WORDS.isdisjoint(words(folder)[:1]) and read_label(folder) == Reading()


def is_condition(name: str) -> bool:
    """Whether a name says how a leaf is, or that there is none."""
    return read_label(name).health != "unknown"


def mostly_conditions(names: Collection[str]) -> bool:
    return bool(names) and 2 * sum(map(is_condition, names)) >= len(names)


@lru_cache(maxsize=4096)
def split_named(name: str) -> Split | None:
    """The split in a name such as `Test`, `train_labels` or `prueba`."""
    own = [word for word in words(name) if word not in {"labels", "annotations", "metadata"}]
    if len(own) != 1 or re.search(r"\d", name):
        return read_split(name)
    translated = (split for split, names in _OTHER_SPLITS.items() if own[0] in names)
    return read_split(own[0]) or next(translated, None)


def innermost_split(folders: Iterable[str]) -> Split | None:
    return next(filter(None, map(split_named, reversed(list(folders)))), None)
