"""What every kind of network offers, and which code serves each kind.

A kind is imported only when it is used, since extraction on CPU does without torch.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from model_bundle.runtime.session import Runtime
from schemas.arrays import Floats, Ints
from schemas.found import Found
from schemas.recipes.neural_crf import BertCrfRecipe, StackedRecipe
from schemas.recipes.recipe import NetworkRecipe
from schemas.sentences import LabelledSentences, Sentences
from schemas.settings import Hardware

if TYPE_CHECKING:
    from torch import Tensor, nn

CANDIDATE_FLOOR = 0.05
"""Models offer every mention that scores this much. The merge decides which become rows."""


class Tagger(Protocol):
    """A stored network, ready to read sentences."""

    runtime: Runtime

    def prepare(self, sentences: Sentences, labels: Sequence[str]) -> Any:
        """The CPU's share of the work, as picklable data. It does not load the network."""

    def find(self, prepared: Any) -> Found:
        """Candidates for at least the labels asked."""


class Trainable(Protocol):
    """A network together with its training examples."""

    @property
    def network(self) -> "nn.Module": ...

    sizes: Ints
    """The number of pieces in each example."""
    sentences: Ints
    """The sentence that each example comes from."""
    parts: Floats | float
    """Below 1 where altered copies of an example take turns with it."""

    def parameter_groups(self) -> list[dict[str, Any]]: ...

    def loss(self, examples: Ints) -> "Tensor": ...


class Learner(Trainable, Protocol):
    """A new network that learns to find entities."""

    n_unreachable: int
    """How many gold mentions the network has no way to give."""

    def find(self, sentences: Sentences) -> Found: ...

    def save(self, folder: Path) -> None: ...


def new_learner(
    recipe: NetworkRecipe, train: LabelledSentences, questions: Mapping[str, str], seed: int
) -> Learner:
    """`questions` maps each label, in order, to its wording."""
    import torch

    torch.manual_seed(seed)
    if isinstance(recipe, StackedRecipe):
        from model_bundle.stacked.learner import StackedLearner

        return StackedLearner(recipe, train, list(questions))
    if isinstance(recipe, BertCrfRecipe):
        from model_bundle.neural_crf.bert import BertCrfLearner

        return BertCrfLearner(recipe, train, list(questions))
    from model_bundle.qa.learner import QaLearner

    return QaLearner(recipe, train, questions)


def open_tagger(kind: str, folder: Path, hardware: Hardware, weights_id: str) -> Tagger:
    """`hardware` has no `auto` left, and `weights_id` names the network in the cache."""
    if kind in ("stacked", "bert-crf"):
        from model_bundle.neural_crf.bert_reader import BertReader
        from model_bundle.neural_crf.tagger import NeuralCrfTagger
        from model_bundle.stacked.reader import StackedReader

        reader = StackedReader.load(folder) if kind == "stacked" else BertReader.load(folder)
        return NeuralCrfTagger(reader, folder, hardware, weights_id)
    from model_bundle.qa.tagger import QaTagger

    return QaTagger(folder, hardware, weights_id)
