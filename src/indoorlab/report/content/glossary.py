"""The glossary. A page defines each term at its first use, and lists all terms at its end."""

import re
from dataclasses import dataclass

from markupsafe import Markup

from indoorlab.core.protocols import Protocol
from indoorlab.csi.model_selection.split import PROTOCOL_DESCRIPTIONS
from indoorlab.papers.labels import get_protocol_label


@dataclass(frozen=True)
class Term:
    """A glossary entry."""

    name: str
    definition: str
    pattern: str = ""  # a regular expression that matches it; by default its name

    def matches_text(self, text: str) -> bool:
        """Return True if `text` contains the term as a whole word, in any letter case."""
        pattern = self.pattern or re.escape(self.name)
        return bool(re.search(rf"(?<![\w-])(?:{pattern})(?![\w-])", text, re.IGNORECASE))


_PROTOCOL_DEFINITIONS = PROTOCOL_DESCRIPTIONS | {
    Protocol.UNSURVEYED: "positions that training never saw"
}
TERMS = (
    Term("CSI", "channel state information, each Wi-Fi subcarrier's gain and phase"),
    Term("RSSI", "received signal strength, one number for each access point in a scan"),
    Term("effective CSI", "a summary of CSI that should fall with distance"),
    Term("ConFi and 1dCNN-CSI", "MHSA-EC's convolutional baselines", "ConFi|1dCNN-CSI"),
    Term("MHSA", "MHSA-EC's attention network without effective CSI"),
    Term("kNN", "k-nearest neighbours, a prediction from the k most similar training samples"),
    Term("centroid baseline", "a constant prediction, the centroid of the surveyed points"),
    Term("capture", "the packets that were recorded at one point in one session", "captures?"),
    Term("protocol", "the rule for which packets a model is tested on", "protocols?"),
    Term(
        "headline protocol",
        "a dataset's strictest test, on later days if it has them, or else at held-out reference "
        "points",
    ),
    *(
        Term(get_protocol_label(name), f"a test on {description}")
        for name, description in _PROTOCOL_DEFINITIONS.items()
    ),
    Term("trace", "a phone's Wi-Fi scans and motion sensors over one walk", "traces?"),
    Term("waypoint", "a point on a walk where the true position was marked", "waypoints?"),
    Term(
        "Equation 1",
        "the competition's score, the mean error in metres plus 15 m for each floor missed",
    ),
    Term(
        "Equation 2",
        "the least-squares compromise between Wi-Fi positions and tracked displacements",
    ),
    Term("primary test", "the one test that decides a claim, pooled over datasets"),
    Term("effect size", "how large a claimed gain is"),
    Term("outcomes", "every method's stored test errors, from which all numbers are computed"),
    Term("reference run", "the run on public data whose outcomes the repository stores"),
)


class TermTracker:
    """The set of terms that a page has defined so far."""

    def __init__(self) -> None:
        self._defined_terms: set[Term] = set()

    def find_new_terms(self, html: str, is_collapsed: bool = False) -> list[Term]:
        """Return the terms in `html` that are not defined yet, and mark them as defined.

        If `is_collapsed` is True they are not marked, because the reader may never open that part.
        """
        text = Markup(re.sub("<", " <", html)).striptags()  # the space separates cells
        new_terms = [
            term for term in TERMS if term not in self._defined_terms and term.matches_text(text)
        ]
        if not is_collapsed:
            self._defined_terms.update(new_terms)
        return new_terms
