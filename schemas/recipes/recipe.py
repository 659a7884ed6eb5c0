"""A whole recipe, with the tables that every kind of network shares."""

from typing import Literal

from msgspec import field

from schemas.notes import Language
from schemas.recipes.crf import CrfRecipe
from schemas.recipes.neural_crf import BertCrfRecipe, StackedRecipe
from schemas.recipes.qa import QaRecipe
from schemas.recipes.section import Count, Section, Share

MergeRule = Literal["qa-only", "weighted", "union", "crf-only"]
NetworkRecipe = QaRecipe | StackedRecipe | BertCrfRecipe


class LabelRecipe(Section, frozen=True):
    """How one of the bundle's labels is asked for, and made from a corpus's labels."""

    question: str | None = None
    """None asks the label's name."""
    sources: tuple[str, ...] = field(default=(), name="from")
    extended_by: str | None = None
    """An entity with this label that stands one space before one of ours becomes part of it."""
    unmarked_in: tuple[str, ...] = ()
    """A sentence with one of these labels may hold ours unmarked, so it teaches nothing of ours."""


class Schedule(Section, frozen=True):
    """How long, and in what steps, a network is fitted."""

    epochs: Count | None = None
    """None gives a small corpus more epochs than a large one."""
    batch_pieces: Count = 384
    warm_up: Share = 0.1
    weight_decay: Share = 0.01
    averaged_share: Share = 0.0
    """Keep the mean of the weights over this last share of the steps."""
    patience: Count | None = None
    """Stop after this many epochs with no gain on dev and keep the best. None keeps the last."""


class Sampling(Section, frozen=True):
    """Which sentences training sees."""

    dev_share: Share = 0.1
    """Of the notes, set aside when no dev corpus is given."""
    max_notes: Count | None = None
    """Train on a seeded sample of the notes."""
    empty_share: Share = 1.0
    """Of the sentences with no entity, drawn anew each epoch."""
    corpus_shares: tuple[Share, ...] = ()
    """Of each training corpus's sentences, drawn anew each epoch."""


class Recipe(Section, frozen=True):
    name: str = "default"
    language: Language | None = None
    """None takes the language of the training notes."""
    seed: int = 0
    labels: dict[str, LabelRecipe] = field(default_factory=dict)
    """Where any label has `from`, these are all the labels. Otherwise the corpus adds its own."""
    ignore_labels: tuple[str, ...] = ()
    merge: MergeRule | None = None
    """None chooses on dev."""
    network: NetworkRecipe = field(default_factory=QaRecipe)
    schedule: Schedule = field(default_factory=Schedule)
    sampling: Sampling = field(default_factory=Sampling)
    crf: CrfRecipe = field(default_factory=CrfRecipe)
