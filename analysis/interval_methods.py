"""One sentence for each kind of interval, for the note under a figure and for a methods paragraph."""

MEAN_INTERVAL = "Error bars are 95% Student's t intervals of the mean over runs."
SHARE_INTERVAL = "Error bars of a share of runs are 95% Clopper–Pearson intervals."
PHASE_SPLIT = (
    "Runs that end in two phases are averaged separately; the lower panel has the share of runs in the upper phase, "
    "with 95% Clopper–Pearson intervals."
)
TWO_PHASE_INTERVAL = "At and next to points with two phases, they are widened by one notional run in each phase."
BINDER_INTERVAL = "The moments are pooled over all runs; error bars are 95% delta-method intervals."
TRANSITION_INTERVAL = "The 95% interval of a crossing covers both the sampling error and the grid step."
SEARCH_INTERVAL = "The 95% interval of the transition comes from a logistic fit, widened for sequential stopping."
SURVIVAL_INTERVAL = "Curves are Kaplan–Meier estimates with 95% Clopper–Pearson bands; + marks a censored run."
SCALING_INTERVAL = "The 95% intervals of the fit include its shift when the smallest scale is omitted."
