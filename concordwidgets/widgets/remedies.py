"""Messages name Python arguments. A panel names the control that does the same."""

import re

_MISSING = "Also missing, under Reading options"
_LIMIT = "Add a detection limit"
_AGAINST = "Test only against, under Markers and outcomes"

_BY_POINTING = {
    r"[Pp]ass missing=\[(.*?)\](?=\.$)": rf"type \1 in {_MISSING}",
    r"Pass missing=\{.*: \[(.*)\]\}, or place it with cw\.Ordered": rf"Type \1 in {_MISSING}",
    r"name it in missing=; if not, in cw\.TimeToEvent.*\)": (
        f"type it in {_MISSING}; if not, tick it under Censored"
    ),
    r"name it in missing=; if these are labels, .*categorical": f"type it in {_MISSING}",
    r"name them in cw\.TimeToEvent.*\)": "tick them under Censored",
    r"pass cw\.TimeToEvent\(\.\.\., censored=''\)": "tick 'empty' under Censored",
    r"name it in event= or censored=": "tick it under Event or Censored",
    r"is in none of event=, competing= and censored=": (
        "is ticked under none of Event, Competing event and Censored"
    ),
    r"with cw\.TimeToEvent\(\.\.\., dayfirst=True\) or dayfirst=False": "under Date order",
    r"as dayfirst=(True|False)": "in the Date order chosen",
    r"list them from the lowest to the highest in cw\.Ordered.*\)": (
        "give the column the role Outcome and tick them in order, or number them in the file"
    ),
    r"Give the limit, as in .*cw\.Censored.*\)": f"Give the limit under {_LIMIT}",
    r"Give cw\.Censored a flag": "Choose a Flag",
    r"a censored outcome is a cw\.TimeToEvent": (
        "a censored outcome needs a Time to event and an Event status"
    ),
    r"with decimal='\.' or decimal=','": "under Reading options",
    r"name its encoding, as in encoding='\w+'": (
        "choose its Encoding under Reading options, or save it as UTF-8"
    ),
    r"give separator=": "choose the Separator under Reading options",
    r"give their row as header=": "give the Header row under Reading options",
    r"Choose one with sheet=": "Choose one under Sheet",
    r", or leave it out (of a file )?with skip=(\[\d+\])?": " in the file, and open it again",
    r"; to read it as one of these, pass a name such as name='table\.csv'": "",
    r"leave out subject=, make the column a covariate, and name it in the analysis's cluster=": (
        "give the column the role Covariate, and tick it under Clusters in Method and design"
    ),
    r"^cluster=": "Clustering by ",
    r'Use missing="available" or missing="complete", or compare with a few markers by versus=': (
        f"Change Missing values under Method and design, or tick a few markers in {_AGAINST}"
    ),
    r"Name a few markers with versus=, .*zarr": f"Tick a few markers in {_AGAINST}",
    r'Use correction="holm", .*\)': "Choose Holm as the Correction",
    r'^correction="maxt"': "The max-T correction",
    r'censoring_by cannot be combined with method="harrell"(.*)Use method="ipcw"': (
        r"Censoring cannot depend on a covariate with Harrell's C\1Choose the other Estimator"
    ),
    r"With family='binomial'": "In a logistic regression",
    r"With family='poisson'": "In a Poisson regression",
    r"^method='exponential_components'": "The method of exponential components",
    r"^method='known_moments' needs `residual_(\w+)`.*": (
        r"The method of known moments needs a \1 of 0 or more: type it above."
    ),
}


def by_pointing(message: str) -> str:
    for python, control in _BY_POINTING.items():
        message = re.sub(python, control, message)
    return message
