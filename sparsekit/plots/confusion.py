"""A classifier's cross-validated confusion matrix."""

import numpy as np
from matplotlib.figure import Figure

from sparsekit.models.classifier import Classifier
from sparsekit.plots.figures import new_figure, plain

MOST_NUMBERED = 40
LONGEST_LABEL = 32


def confusion_figure(classifier: Classifier) -> Figure:
    counts, size = classifier.confusion, len(classifier.labels)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(4 + 0.3 * size, 30)
    figure = new_figure(side + 1.2, side)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    names = [plain(label[:LONGEST_LABEL]) for label in classifier.labels]
    points = min(10, 45 * side / size)
    axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=points)
    axes.set_yticks(range(size), names, fontsize=points)
    for row, column in np.argwhere(counts) if size <= MOST_NUMBERED else []:
        colour = "white" if shares[row, column] > 50 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    accuracy = classifier.accuracy
    title = "Too few examples to validate" if accuracy is None else f"Cross-validated accuracy {accuracy:.1%}"
    axes.set(xlabel="Label given", ylabel="True label", title=title)
    figure.colorbar(image, ax=axes, label="Share of the true label's examples (%)", shrink=0.8)
    return figure
