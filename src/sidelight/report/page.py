"""A comparison as one HTML page."""

from sidelight.comparison import Comparison
from sidelight.report import wording
from sidelight.report.html import render


def render_report(comparison: Comparison) -> str:
    return render("report.html", comparison=comparison, wording=wording)
