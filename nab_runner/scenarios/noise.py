"""How measured values scatter about their mean."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

TEXTURES = ("gaussian", "heavy-tailed", "skewed", "autocorrelated", "wandering")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit_noise(rng: Generator, texture: str, seconds: np.ndarray) -> np.ndarray:
    """Mean 0 and standard deviation 1, for rows at these times."""
    rows = len(seconds)
    noise = rng.standard_t(rng.uniform(3, 6), rows) if texture == "heavy-tailed" else rng.normal(size=rows)
    if texture == "skewed":
        noise = np.exp(rng.uniform(0.3, 0.7) * noise)
    elif texture == "autocorrelated":
        noise = pd.Series(noise).ewm(alpha=rng.uniform(0.05, 0.5)).mean().to_numpy()
    elif texture == "wandering":
        knots = np.linspace(seconds[0], seconds[-1], int(np.ptp(seconds) / log_uniform(rng, 600, 10_800)) + 2)
        noise += rng.uniform(0.5, 2) * np.interp(seconds, knots, rng.normal(size=len(knots)))
    return (noise - noise.mean()) / noise.std()


@dataclass(frozen=True)
class Noise:
    texture: str  # one of TEXTURES, or "counts" for Poisson's
    absolute: float = 0.0  # the standard deviation is this, plus `relative` times the mean
    relative: float = 0.0
    quantum: float = 0.0  # values are multiples of this

    def sigma(self, mean: np.ndarray) -> np.ndarray:
        if self.texture == "counts":
            return np.sqrt(np.maximum(mean, 1))  # one more event is never a surprise
        return np.hypot(self.absolute + self.relative * mean, self.quantum / 12**0.5)

    def measure(self, rng: Generator, mean: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """Never negative, and exactly 0 where the mean is."""
        if self.texture == "counts":
            return rng.poisson(mean).astype(float)
        scatter = (self.absolute + self.relative * mean) * unit_noise(rng, self.texture, seconds)
        values = np.where(mean > 0, np.maximum(mean + scatter, 0), 0)
        return np.round(values / self.quantum) * self.quantum if self.quantum else values


def draw_noise(rng: Generator, peak: float, share: float) -> Noise:
    """Noise whose standard deviation is `share` of a mean of `peak`."""
    sigma = share * peak
    quantum = 10 ** np.floor(np.log10(3 * sigma)) if rng.random() < 0.25 else 0.0
    additive = rng.choice([0, 0.3, 1], p=[0.5, 0.2, 0.3])
    return Noise(str(rng.choice(TEXTURES)), additive * sigma, (1 - additive) * share, quantum)
