"""What each reporting guideline asks that no analysis can supply, and so the author must."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from concordwidgets.output.formats import listing
from concordwidgets.output.writers.document import Paragraph


@dataclass(frozen=True)
class Guideline:
    name: str
    source: str  # the words that cite it
    asks: Mapping[str, str]  # by the heading that each prompt stands under

    def prompt(self, heading: str) -> Paragraph:
        """The marked request to the author under one heading."""
        return Paragraph(f"[Author: {(_OF_EVERY_STUDY | dict(self.asks))[heading]}]", "prompt")


_OF_EVERY_STUDY = {
    "Abstract": "summarise the aim, the design, the subjects, the main results and what follows.",
    "Introduction": "give the background, the aim, and any hypothesis that was set beforehand.",
    "Design and subjects": (
        "state the design, the setting, the dates of recruitment and of the end of follow-up, who "
        "was eligible, and how they were chosen and treated."
    ),
    "Measurements": "say how and when each variable was measured, and how it was coded.",
    "Outcomes": (
        "define each outcome clinically, with the start of its clock, and say who assessed it and "
        "whether they knew the markers."
    ),
    "Study size": (
        "explain how the number of subjects was arrived at, with any target power and effect."
    ),
    "Statistical analysis": (
        "say which analyses were planned and which were not, why these variables and any cut-offs "
        "were chosen, and what was done to the data before they were analysed."
    ),
    "Discussion": (
        "interpret the results against the aim and other studies, and discuss the limitations, the "
        "likely biases, to whom the results apply, and what follows for practice and research."
    ),
    "Declarations": (
        "give the ethical approval and consent, the funding and the funders' role, any conflicts "
        "of interest, any protocol or registration, and where the data and code can be had."
    ),
}

GUIDELINES = {
    "TRIPOD+AI": Guideline(
        "TRIPOD+AI",
        "Collins et al. 2024",
        {
            "Abstract": (
                "summarise the study as TRIPOD+AI for Abstracts asks. Let the title name the "
                "model's patients and outcome, and say whether it was developed or validated."
            ),
            "Introduction": (
                "give the background and any existing models, whom the model is for, who would use "
                "it and for what decision, and any known inequalities between groups."
            ),
            "Design and subjects": (
                "for each cohort, state its source and why it was chosen, the setting and centres, "
                "the dates of recruitment and follow-up, who was eligible and how they were "
                "treated. Say how the cohorts differ."
            ),
            "Measurements": (
                "say how the predictors were chosen, and how, when and by whom each was measured, "
                "and whether without knowing the outcome. Say whether that differed between "
                "sociodemographic groups."
            ),
            "Study size": (
                "explain how the size of each cohort was arrived at, and why it is enough for so "
                "many coefficients."
            ),
            "Statistical analysis": (
                "say what was done to the data before they were analysed, why these horizons and "
                "thresholds of risk matter, whether the model was updated, and how fairness "
                "between groups, differences between centres and any imbalance of the outcome were "
                "handled. Say how the model performed in the subgroups that matter."
            ),
            "Discussion": (
                "interpret the results against other models, and discuss fairness and the "
                "limitations. Say how and by whom the model would be used in care, what to do when "
                "a predictor is missing or poorly measured, and what research should follow."
            ),
            "Declarations": _OF_EVERY_STUDY["Declarations"]
            + " Say where the full model can be had, such as its saved file, and on what terms. "
            "Say whether patients or the public took part in the work.",
        },
    ),
    "REMARK": Guideline(
        "REMARK",
        "McShane et al. 2005",
        {
            "Introduction": "name the markers, and give the aim and any hypothesis set beforehand.",
            "Design and subjects": (
                "describe the patients and their disease, who was eligible and how they were "
                "chosen (prospectively or not, and with any matching), the dates of recruitment "
                "and of the end of follow-up, and how they were treated. For a trial, say how "
                "treatment was randomised."
            ),
            "Measurements": (
                "describe the specimens and their storage; each assay, with its quality control "
                "and reproducibility; and whether it was done without knowing the outcome. List "
                "every variable that was considered."
            ),
        },
    ),
    "STROBE": Guideline(
        "STROBE",
        "von Elm et al. 2007",
        {
            "Abstract": "name the design here or in the title, and summarise the study.",
            "Design and subjects": (
                "state the design, the setting and its dates, who was eligible, how they were "
                "sampled, and how many declined and why."
            ),
            "Measurements": (
                "say how each exposure, confounder and effect modifier was measured, with any "
                "limit of detection, why these were chosen, and what was done about bias."
            ),
            "Outcomes": "define each outcome, and say how it was measured.",
        },
    ),
    "STARD": Guideline(
        "STARD",
        "Bossuyt et al. 2015",
        {
            "Measurements": (
                "describe each test, where its cut-off came from, whether its readers knew the "
                "diagnosis, how unclear results were handled, and any harm from testing."
            ),
            "Outcomes": (
                "describe the reference standard, why it was chosen, how long after the test it "
                "came, and whether its assessors knew the test's result."
            ),
        },
    ),
}
_NO_STUDY = {"power", "diagnostics", "covariance", "describe"}  # No paper rests on these alone.


def choose_guideline(name: str | None, analyses: Collection[str], survey: bool) -> Guideline | None:
    """The guideline that is named, or for "auto" the one that fits these analyses."""
    if name is None or (name == "auto" and set(analyses) <= _NO_STUDY):
        return None
    if name == "auto":
        if {"combine", "validate"} & set(analyses):
            return GUIDELINES["TRIPOD+AI"]
        return GUIDELINES["STROBE" if survey or "oakes" in analyses else "REMARK"]
    if str(name).upper() not in GUIDELINES:
        known = listing(map(repr, [*GUIDELINES, "auto", None]))
        raise ValueError(f"There is no guideline {name!r}; the choices are {known}.")
    return GUIDELINES[name.upper()]
