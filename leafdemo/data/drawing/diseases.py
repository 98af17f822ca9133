"""Lesions. Each disease maps how far a point is from an infection, then paints by that distance."""

import numpy as np

from leafdemo.data.drawing.textures import Textures, mix, ramp
from leafdemo.data.drawing.tissue import Tissue


class Infection:
    """Each disease's method paints the tissue and returns a reach that is under 1 in lesions."""

    def __init__(
        self,
        tissue: Tissue,
        textures: Textures,
        leaf: np.ndarray,
        margin: np.ndarray,
        severity: float,
        blade: bool,
    ) -> None:
        self.tissue, self.textures, self.leaf, self.severity = tissue, textures, leaf, severity
        # Near the tip there is so little leaf that infections would crowd.
        self.margin = margin[(margin[:, 0] > 0.1) & (margin[:, 0] < 0.92)]
        # Parallel veins let lesions spread lengthwise only.
        self.stretch = 2.5 if blade else 1
        self.blade = blade

    def rust(self) -> np.ndarray:
        textures, tissue = self.textures, self.tissue
        cluster = self._distance(self._sites(16))
        dots = textures.dots(textures.u * 40 / self.stretch**0.6, textures.v * 40)
        grain = textures.noise(140)
        dots *= 1 + ramp(textures.noise(21) + 8 * cluster, 0.8, 1.5)  # few strays between clusters
        reach = self._reach((dots + 0.16 + 0.09 * grain) * (0.09 + np.minimum(cluster, 0.3)))
        self._paint((190, 166, 46), 0.6 * ramp(cluster, 0.13, 0.01) * ramp(reach, 3, 1))
        self._paint((220, 182, 54), 0.8 * ramp(reach, 1.45, 0.75))
        pustule = ramp(reach, 0.95, 0.72)
        spores = mix((196, 106, 30), (132, 68, 30), ramp(reach, 0.8, 0.4))
        self._paint(spores * (1 + 0.2 * grain), pustule)
        tissue.height += 0.004 * ramp(reach, 0.95, 0.3)
        tissue.gloss *= 1 - 0.8 * pustule
        return reach

    def spot(self) -> np.ndarray:
        textures, tissue = self.textures, self.tissue
        distance = self._distance(self._sites(5 + round(230 * self.severity)), spread=3.2)
        blotch, grain = textures.noise(30), textures.noise(110)
        ragged = 1 + 0.22 * blotch + 0.09 * grain + 0.15 * tissue.veins + 0.1 * tissue.net
        reach = self._reach((distance + 0.006) * ragged)
        self._paint((166, 166, 60), 0.65 * ramp(reach + 0.25 * textures.noise(13), 1.5, 0.8))
        dead = mix((34, 26, 26), (66, 48, 40), ramp(reach, 0.8, 0.55))
        dead = mix(dead, (150, 140, 120), ramp(reach + 0.06 * grain, 0.54, 0.32))
        self._kill(dead * (1 + 0.2 * grain - 0.2 * tissue.net), ramp(reach, 1.08, 0.88))
        return reach

    def blight(self) -> np.ndarray:
        textures, tissue = self.textures, self.tissue
        distance = self._distance(textures.rng.choice(self.margin, textures.rng.integers(2, 4)))
        blotch, grain = textures.noise(26, self.stretch), textures.noise(90, self.stretch)
        ragged = 0.012 * blotch + 0.003 * grain + 0.006 * tissue.veins
        distance += 0.07 + 0.04 * textures.noise(8)
        reach = self._reach(distance + ragged)
        self._paint((192, 180, 58), 0.85 * ramp(reach + 0.13 * textures.noise(14), 1.4, 0.92))
        rings = np.sin(distance * 260 + 2 * np.sin(distance * 90) + blotch)
        rings *= min(1, 0.005 / textures.pixel) / self.stretch
        dead = mix((146, 120, 82), (98, 72, 46), ramp(reach + 0.2 * blotch, 0.3, 0.9))
        dead = mix(dead, (62, 42, 28), 0.8 * ramp(reach, 0.84, 0.95))
        dead *= 1 + 0.13 * rings + 0.08 * grain - 0.2 * tissue.net - 0.3 * tissue.veins
        share = ramp(reach, 1.02, 0.95)
        self._kill(dead, share)
        tissue.height += share * (0.002 * blotch + 0.0005 * grain)
        return reach

    def powdery_mildew(self) -> np.ndarray:
        textures, tissue = self.textures, self.tissue
        distance = self._distance(self._sites(4 + round(140 * self.severity)), spread=2.6)
        flour = textures.noise(150)
        ragged = 0.022 * textures.noise(19) + 0.014 * textures.noise(65)
        reach = self._reach(distance + 0.04 + ragged - 0.01 * tissue.net)
        powder = 0.5 * ramp(reach + 0.25 * flour, 1.2, 0.65) + 0.24 * ramp(
            reach + 0.8 * flour, 1.7, 0.6
        )
        self._paint((230, 233, 224), (powder * (1 + 0.25 * flour)).clip(0, 1))
        tissue.gloss *= 1 - powder
        return reach

    def _sites(self, count: int) -> np.ndarray:
        rng = self.textures.rng
        return rng.choice(self.margin, count) * np.c_[np.ones(count), rng.uniform(0.1, 0.95, count)]

    def _distance(self, sites: np.ndarray, spread: float = 1.8) -> np.ndarray:
        """To the nearest site, counting less for the older ones, whose lesions are larger."""
        u, v = self.textures.u, self.textures.v
        nearest = np.full_like(u, 99)
        for along, across in sites.tolist():
            along = 0.5 + (along - 0.5) * (1.5 if self.blade else 1)
            squared = ((u - along) / self.stretch) ** 2 + (v - across) ** 2
            nearest = np.minimum(nearest, squared * self.textures.rng.uniform(0.8, spread) ** 2)
        return np.sqrt(nearest)

    def _reach(self, distance: np.ndarray) -> np.ndarray:
        """Scale a distance so that just the wanted share of the leaf is under 1."""
        if not self.blade:
            distance = distance * (1 + 9 * ramp(self.textures.u, 0, -0.05))  # spare the stalk
        ordered = np.sort(distance[self.leaf])
        return distance / ordered[round(self.severity * (len(ordered) - 1))]

    def _paint(self, colour: np.ndarray | tuple[int, int, int], share: np.ndarray) -> None:
        self.tissue.colour = mix(self.tissue.colour, colour, share)

    def _kill(self, colour: np.ndarray, share: np.ndarray) -> None:
        """Dead tissue is sunken and dull."""
        self._paint(colour, share)
        self.tissue.height -= 0.0015 * share
        self.tissue.gloss *= 1 - 0.8 * share
