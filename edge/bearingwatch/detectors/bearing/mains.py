"""Whether a mains line that lies on a part's order is the mains' alone."""

from collections.abc import Sequence

import numpy as np

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.conditions import in_words
from bearingwatch.detectors.bearing.cursors import UNREFINED_TOLERANCE
from bearingwatch.detectors.bearing.survey import MarkedSpectrum
from bearingwatch.dsp.peaks import PLAIN_HEIGHT

USUAL_SLIP = 0.015
DOUBTFUL_DEPTH = 0.1  # of a line; the hum of a healthy drive modulates less
DEEPER = 1.5  # a mains line's depth changes by up to a third with the speed and the load


class MainsLines:
    """Remembers how deep one channel's mains lines were at speeds where no part could have made them."""

    def __init__(self) -> None:
        self._depths: dict[float, float] = {}  # by hertz

    def doubt(self, envelope: MarkedSpectrum, bearings: Sequence[FaultOrders]) -> str | None:
        """A sentence, if a deep line could be the mains' or a part's. Give it only spectra with no damage."""
        peaks, doubt = envelope.peaks, None
        lines = np.flatnonzero(envelope.on_mains & ~envelope.on_shaft & (peaks.heights > PLAIN_HEIGHT))
        parts = [each for bearing in bearings for each in bearing.by_part().items()]
        for line in lines.tolist() if parts else ():
            hz, depth = float(envelope.mains_hz[line]), float(peaks.powers[:, line].max()) ** 0.5
            slip, part = min((abs(peaks.orders[line] / order - 1), part) for part, order in parts)
            known = self._depths.get(hz, 0.0)
            if slip > UNREFINED_TOLERANCE:
                self._depths[hz] = max(known, depth)
            elif slip < USUAL_SLIP and depth > max(DOUBTFUL_DEPTH, DEEPER * known):
                doubt = doubt or (
                    f"Impacts at {hz:.0f} a second could be the mains' or the {in_words(part)}'s. "
                    "Change the speed by a tenth, or set machine.mains_hz."
                )
        return doubt
