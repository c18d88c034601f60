"""How near cross-tabulations come to true tables, and how often their intervals cover those."""

from benchmarks import running
from benchmarks.crosstabs import elections, others, survey

running.main(
    __doc__,
    {
        "districts": elections.districts,
        "simulated": elections.simulated,
        "groupings": others.groupings,
        "scale": others.scale,
        "survey": survey.survey,
    },
)
