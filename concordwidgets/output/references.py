"""The works that a methods paragraph may cite, by the words that cite them."""

import re
from collections.abc import Iterable

from concordwidgets.output.analyses import PRESENTATIONS
from concordwidgets.output.imputation.words import WORKS as IMPUTATION_WORKS

_WORKS = {
    "Aalen and Johansen 1978": (
        "Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov "
        "chains based on censored observations. Scandinavian Journal of Statistics 5, 141–150."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. Journal of the Royal Statistical Society, "
        "Series B 57, 289–300."
    ),
    "Binder 1992": (
        "Binder DA (1992). Fitting Cox's proportional hazards models from survey data. Biometrika "
        "79, 139–147."
    ),
    "Blanche et al. 2013": (
        "Blanche P, Dartigues JF, Jacqmin-Gadda H (2013). Estimating and comparing time-dependent "
        "areas under receiver operating characteristic curves for censored event times with "
        "competing risks. Statistics in Medicine 32, 5381–5397."
    ),
    "Bossuyt et al. 2015": (
        "Bossuyt PM, Reitsma JB, Bruns DE, et al. (2015). STARD 2015: an updated list of essential "
        "items for reporting diagnostic accuracy studies. BMJ 351, h5527."
    ),
    "Collins et al. 2024": (
        "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for "
        "reporting clinical prediction models that use regression or machine learning methods. "
        "BMJ 385, e078378."
    ),
    "McShane et al. 2005": (
        "McShane LM, Altman DG, Sauerbrei W, Taube SE, Gion M, Clark GM (2005). Reporting "
        "recommendations for tumor marker prognostic studies (REMARK). Journal of the National "
        "Cancer Institute 97, 1180–1184."
    ),
    "von Elm et al. 2007": (
        "von Elm E, Altman DG, Egger M, Pocock SJ, Gøtzsche PC, Vandenbroucke JP (2007). The "
        "Strengthening the Reporting of Observational Studies in Epidemiology (STROBE) statement: "
        "guidelines for reporting observational studies. Lancet 370, 1453–1457."
    ),
    "Dispenzieri et al. 2012": (
        "Dispenzieri A, Katzmann JA, Kyle RA, et al. (2012). Use of nonclonal serum immunoglobulin "
        "free light chains to predict overall survival in the general population. Mayo Clinic "
        "Proceedings 87, 517–523."
    ),
    "Kyle et al. 2002": (
        "Kyle RA, Therneau TM, Rajkumar SV, et al. (2002). A long-term study of prognosis in "
        "monoclonal gammopathy of undetermined significance. New England Journal of Medicine 346, "
        "564–569."
    ),
    "Royston and Altman 2013": (
        "Royston P, Altman DG (2013). External validation of a Cox prognostic model: principles "
        "and methods. BMC Medical Research Methodology 13, 33."
    ),
    "Therneau and Grambsch 2000": (
        "Therneau TM, Grambsch PM (2000). Modeling Survival Data: Extending the Cox Model. New "
        "York: Springer."
    ),
    "Dabrowska 1988": (
        "Dabrowska DM (1988). Kaplan-Meier estimate on the plane. Annals of Statistics 16, "
        "1475–1489."
    ),
    "Demler et al. 2012": (
        "Demler OV, Pencina MJ, D'Agostino RB (2012). Misuse of DeLong test to compare AUCs for "
        "nested models. Statistics in Medicine 31, 2577–2587."
    ),
    "Efron 1977": (
        "Efron B (1977). The efficiency of Cox's likelihood function for censored data. Journal of "
        "the American Statistical Association 72, 557–565."
    ),
    "Gerds et al. 2013": (
        "Gerds TA, Kattan MW, Schumacher M, Yu C (2013). Estimating a time-dependent concordance "
        "index for survival prediction models with covariate dependent censoring. Statistics in "
        "Medicine 32, 2173–2184."
    ),
    "Graf et al. 1999": (
        "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of "
        "prognostic classification schemes for survival data. Statistics in Medicine 18, 2529–2545."
    ),
    "Grambsch and Therneau 1994": (
        "Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on "
        "weighted residuals. Biometrika 81, 515–526."
    ),
    "Harrell et al. 1982": (
        "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of "
        "medical tests. JAMA 247, 2543–2546."
    ),
    "Holm 1979": (
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6, 65–70."
    ),
    "Hothorn et al. 2008": (
        "Hothorn T, Bretz F, Westfall P (2008). Simultaneous inference in general parametric "
        "models. Biometrical Journal 50, 346–363."
    ),
    "Hsu 1984": (
        "Hsu JC (1984). Constrained simultaneous confidence intervals for multiple comparisons "
        "with the best. Annals of Statistics 12, 1136–1144."
    ),
    "Kaplan and Meier 1958": (
        "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal "
        "of the American Statistical Association 53, 457–481."
    ),
    "Liu et al. 2012": (
        "Liu X, Jin Z, Graziano JH (2012). Comparing paired biomarkers in predicting quantitative "
        "health outcome subject to random censoring. Statistical Methods in Medical Research. "
        "doi:10.1177/0962280212460434."
    ),
    "MacKinnon and White 1985": (
        "MacKinnon JG, White H (1985). Some heteroskedasticity-consistent covariance matrix "
        "estimators with improved finite sample properties. Journal of Econometrics 29, 305–325."
    ),
    "Oakes": "Oakes D. Regression when the predictor may be censored.",
    "Uno et al. 2011": (
        "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the C-statistics for "
        "evaluating overall adequacy of risk prediction procedures with censored survival data. "
        "Statistics in Medicine 30, 1105–1117."
    ),
    "Westfall and Young 1993": (
        "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: Examples and Methods "
        "for p-Value Adjustment. New York: Wiley."
    ),
    "Wilson 1927": (
        "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. "
        "Journal of the American Statistical Association 22, 209–212."
    ),
    "Wolbers et al. 2014": (
        "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA (2014). Concordance for "
        "prognostic models with competing risks. Biostatistics 15, 526–539."
    ),
}


def cited_in(paragraphs: Iterable[str]) -> list[str]:
    """The full reference of each work that the paragraphs cite, in alphabetical order."""
    text, works = " ".join(paragraphs), _WORKS | IMPUTATION_WORKS
    for presentation in PRESENTATIONS.values():
        works |= presentation.works
    cited = [
        short
        for short in sorted(works, key=str.lower)
        if re.search(rf"\b{re.escape(short)}\b", text)
    ]
    return [works[short] for short in cited]
