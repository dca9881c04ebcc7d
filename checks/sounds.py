"""Three made-up sounds, mixed as three microphones would hear them."""

from io import BytesIO

import numpy as np
from scipy import signal
from scipy.io import wavfile

RATE = 8000


def sources() -> np.ndarray:
    angle = 2 * np.pi * np.arange(2 * RATE) / RATE
    waves = [np.sin(223 * angle), signal.square(97 * angle), signal.sawtooth(331 * angle)]
    return np.column_stack(waves)


def microphones() -> np.ndarray:
    mixing = np.array([[1, 0.6, 0.3], [0.5, 1, 0.7], [0.8, 0.2, 1]])
    return (sources() @ mixing.T * 12_000).astype(np.int16)


def wav(samples: np.ndarray) -> bytes:
    file = BytesIO()
    wavfile.write(file, RATE, samples)
    return file.getvalue()


def worst_recovery(separated: bytes) -> float:
    """The lowest, over the sources, of the correlation with the channel that is most like each."""
    rate, channels = wavfile.read(BytesIO(separated))
    assert rate == RATE
    return float(np.abs(np.corrcoef(sources().T, channels.T)[:3, 3:]).max(axis=1).min())
